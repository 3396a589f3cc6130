//! The interpreter's two memories.

use super::Trap;

/// Addresses below this one are null pointers.
pub(super) const FIRST_ADDRESS: u32 = 0x1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Memory {
    pub cells: usize,
    pub main: Vec<u8>,
    /// Line after line.
    pub local: Vec<u16>,
}

impl Memory {
    pub fn bytes(&mut self, address: u32, count: u32) -> Result<&mut [u8], Trap> {
        if count == 0 {
            return Ok(&mut []);
        }
        let range = address as usize..address as usize + count as usize;
        let bytes = self
            .main
            .get_mut(range)
            .filter(|_| address >= FIRST_ADDRESS);
        bytes.ok_or(Trap::BadAddress(address))
    }

    /// The cells of the line at a local address.
    pub fn line(&mut self, address: u32) -> Result<&mut [u16], Trap> {
        let start = (address / 4) as usize * self.cells;
        let line = self.local.get_mut(start..start + self.cells);
        line.ok_or(Trap::BadLine(address))
    }

    /// Reads 1, 2, 4 or 8 aligned bytes, and zero-extends them.
    pub fn load(&mut self, address: u32, size: u8) -> Result<u64, Trap> {
        let mut bytes = [0; 8];
        bytes[..size.into()].copy_from_slice(self.aligned(address, size)?);
        Ok(u64::from_le_bytes(bytes))
    }

    pub fn store(&mut self, address: u32, size: u8, bits: u64) -> Result<(), Trap> {
        let bytes = &bits.to_le_bytes()[..size.into()];
        self.aligned(address, size)?.copy_from_slice(bytes);
        Ok(())
    }

    /// The bytes from an address up to the next zero.
    pub fn string(&mut self, address: u32) -> Result<Vec<u8>, Trap> {
        let bytes = (address..).map(|at| self.load(at, 1).map(|byte| byte as u8));
        bytes.take_while(|byte| *byte != Ok(0)).collect()
    }

    fn aligned(&mut self, address: u32, size: u8) -> Result<&mut [u8], Trap> {
        if !address.is_multiple_of(size.min(4).into()) {
            return Err(Trap::Misaligned(address));
        }
        self.bytes(address, size.into())
    }
}
