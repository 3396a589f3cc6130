//! What the engines may do with a granule of main memory or a line of local memory.
//!
//! Each has a word of pairs of bits, one for loads and one for stores. A thread is given the pairs
//! that apply to it, and an access goes ahead if the word has its bit in any of them.

use crate::fault::Access;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Permits(pub u16);

impl Permits {
    pub const NONE: Self = Self(0);
    pub const LOADS: Self = Self(0x1555);
    pub const STORES: Self = Self(0x2AAA);
    /// For any thread, while none has run ahead.
    pub const PLAIN: Self = Self(0b11);
    /// For a thread that is not ahead, while others may be.
    pub const IN_ORDER: Self = Self(0b11 << 10);
    /// For no thread: the granule is open, but each of its words decides.
    pub const SPLIT: Self = Self(0b11 << 12);
    /// Every pair of [`Permits::ahead`].
    pub const AHEAD: Self = Self(0xFF << 2);

    /// For one thread, however far ahead of the others it is.
    #[inline]
    pub fn ahead(thread: usize) -> Self {
        Self(0b11 << (2 + 2 * thread))
    }

    #[inline]
    pub fn of(access: Access) -> Self {
        match access {
            Access::Store => Self::STORES,
            Access::Load | Access::Fetch => Self::LOADS,
        }
    }

    /// What to grant for an access: whoever may store may load.
    #[inline]
    pub fn up_to(access: Access) -> Self {
        Self::of(access) | Self::LOADS
    }

    /// Whether these, a thread's, are those of a burst.
    #[inline(always)]
    pub fn is_in_burst(self) -> bool {
        !self.meets(Self::PLAIN | Self::IN_ORDER)
    }

    #[inline(always)]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitAnd for Permits {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl std::ops::BitOr for Permits {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::Not for Permits {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
