//! Ordinary pointers to members of packed structures.
//!
//! The machines fault on a misaligned access, yet programs written for others take such addresses.
//! In a unit that does, no pointer to an object of that kind is trusted to be aligned.

use super::Checker;
use crate::ast::{Expr, ExprKind};
use crate::diagnostic::Warning;
use crate::types::Type;

impl Checker<'_> {
    /// Takes note of a new `address` of `place`, if it may be misaligned for `target`.
    pub(super) fn note_address(&mut self, address: Expr, mut place: Expr, target: Type) {
        let (unit, needed) = (&self.unit, self.unit.types.align(target).min(4));
        loop {
            place = match unit.kind(place) {
                ExprKind::Member(record, field) => {
                    if (unit.types.align(unit.ty(record)) | unit.types.fields[field].offset)
                        % needed
                        != 0
                    {
                        return self
                            .packed_addresses
                            .extend((self.unevaluated == 0).then_some(address));
                    }
                    record
                }
                ExprKind::Deref(inner)
                | ExprKind::Address(inner)
                | ExprKind::Binary(_, inner, _) => inner,
                _ => return,
            };
        }
    }

    /// Withdraws that note: the address is only subscripted, or becomes a pointer to bytes.
    pub(super) fn use_address_safely(&mut self, address: Expr) {
        if let Some(position) = self
            .packed_addresses
            .iter()
            .rev()
            .take(16)
            .position(|&noted| noted == address)
        {
            self.packed_addresses
                .remove(self.packed_addresses.len() - 1 - position);
        }
    }

    pub(super) fn distrust_packed_targets(&mut self) {
        for address in std::mem::take(&mut self.packed_addresses) {
            let (types, pointer) = (&self.unit.types, self.ty(address));
            let mut waiting = Vec::from_iter(types.pointee(pointer));
            while let Some(ty) = waiting.pop().map(|ty| types.innermost(ty)) {
                if self.unit.misaligned.insert(types.alignment_kind(ty)) {
                    waiting.extend(
                        types
                            .record(ty)
                            .into_iter()
                            .flat_map(|record| record.fields())
                            .map(|field| types.fields[field].ty),
                    );
                }
            }
            let text = format!(
                "this {} points into a packed structure, so this file accesses all like it a byte at a time",
                self.quoted(pointer)
            );
            self.warn(Warning::AddressOfPackedMember, self.span(address), text);
        }
    }
}
