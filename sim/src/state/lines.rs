//! Rows of 16-bit cells, laid out for host SIMD: local memory and each thread's array registers.

/// Cell-wise kernels work on this many cells at a time, so every line is padded to a multiple of it.
/// Padding holds unspecified values and is never active.
pub(crate) const BLOCK: usize = 64;

/// A host cache line, in cells.
const ALIGNMENT: usize = 32;

pub(crate) struct Lines {
    storage: Vec<u16>,
    /// Where line 0 starts in `storage`.
    start: usize,
    count: usize,
    cells: usize,
    stride: usize,
}

impl Lines {
    pub fn new(count: usize, cells: usize) -> Self {
        let storage = vec![0; count * Self::stride_for(cells) + ALIGNMENT];
        let start = storage.as_ptr().addr().wrapping_neg() / 2 % ALIGNMENT;
        Self {
            storage,
            start,
            count,
            cells,
            stride: Self::stride_for(cells),
        }
    }

    /// The distance between lines of `cells` cells, in cells.
    pub fn stride_for(cells: usize) -> usize {
        cells.next_multiple_of(BLOCK)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn cells(&self) -> usize {
        self.cells
    }

    pub fn as_mut_ptr(&mut self) -> *mut u16 {
        self.storage.as_mut_ptr().wrapping_add(self.start)
    }

    pub fn line(&self, line: usize) -> &[u16] {
        &self.storage[self.start + line * self.stride..][..self.cells]
    }

    pub fn line_mut(&mut self, line: usize) -> &mut [u16] {
        &mut self.storage[self.start + line * self.stride..][..self.cells]
    }

    /// The cells of several lines, if there are any and no padding lies between them.
    pub fn adjacent_mut(&mut self, lines: std::ops::Range<u32>) -> Option<&mut [u16]> {
        let (stride, is_dense) = (self.stride, self.stride == self.cells && !lines.is_empty());
        is_dense.then(|| {
            &mut self.all_mut()[lines.start as usize * stride..lines.end as usize * stride]
        })
    }

    /// Every line with its padding.
    pub fn all(&self) -> &[u16] {
        &self.storage[self.start..][..self.count * self.stride]
    }

    pub fn all_mut(&mut self) -> &mut [u16] {
        &mut self.storage[self.start..][..self.count * self.stride]
    }
}

impl Clone for Lines {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.count, self.cells);
        copy.all_mut().copy_from_slice(self.all());
        copy
    }
}
