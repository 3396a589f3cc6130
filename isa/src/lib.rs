//! A loaded machine: everything the Connex tools ask of an instruction.
