//! Main memory: bytes, guards, dirty pages, and the table that lets the engines skip all three.
//!
//! The table holds the [`Permits`] of each granule of the address space. They start out empty, and a
//! checked access opens a granule only if nothing there needs checking again: no guard, no watched
//! byte, and for stores no decoded instruction and a page that is already dirty. The engines go
//! straight to the bytes of open granules and leave every other access to [`Memory::load`] and
//! [`Memory::store`].

use std::io;
use std::ops::Range;
use std::sync::Arc;

use memmap2::{MmapMut, MmapOptions};
use rustc_hash::{FxHashMap, FxHashSet};

use super::overlap;
use crate::fault::{Access, Cause, GuardKind};
use crate::state::permit::Permits;

pub(crate) const GRANULE_BITS: u32 = 8;
/// The engines rotate an address's misaligned bits into the top of the table index, so the table is
/// four times the size that the address space needs. Only its first quarter is ever opened.
pub(crate) const TABLE_BYTES: usize = (4 * size_of::<Permits>()) << (32 - GRANULE_BITS);

const GRANULE: usize = 1 << GRANULE_BITS;
const PAGE: usize = 4096;
const PAGES_PER_GROUP: usize = 256;

const DIRTY: u8 = 1;
const HOLDS_CODE: u8 = 2;

/// A range that the program promised not to write, or at null not to touch.
#[derive(Clone, Debug)]
pub(crate) struct Guard {
    pub range: Range<usize>,
    pub kind: GuardKind,
}

impl Guard {
    fn forbids(&self, range: &Range<usize>, access: Access) -> bool {
        overlap(&self.range, range) && (self.kind == GuardKind::Null || access == Access::Store)
    }
}

type Group = [Option<Arc<[u8]>>; PAGES_PER_GROUP];

/// The contents of main memory at one moment. Images share the pages that they have in common.
#[derive(Clone)]
pub(crate) struct MemoryImage(Vec<Option<Arc<Group>>>);

impl MemoryImage {
    fn page(&self, page: usize) -> Option<&Arc<[u8]>> {
        self.0[page / PAGES_PER_GROUP].as_ref()?[page % PAGES_PER_GROUP].as_ref()
    }

    /// The size of the pages that it does not share with `other`.
    pub fn bytes_unlike(&self, other: Option<&Self>) -> usize {
        PAGE * self
            .pages_unlike(other.unwrap_or(&Self(vec![None; self.0.len()])))
            .len()
    }

    fn pages_unlike(&self, other: &Self) -> Vec<usize> {
        (0..self.0.len())
            .filter(|&group| {
                self.0[group].as_ref().map(Arc::as_ptr) != other.0[group].as_ref().map(Arc::as_ptr)
            })
            .flat_map(|group| group * PAGES_PER_GROUP..(group + 1) * PAGES_PER_GROUP)
            .filter(|&page| {
                self.page(page).map(|bytes| bytes.as_ptr())
                    != other.page(page).map(|bytes| bytes.as_ptr())
            })
            .collect()
    }
}

pub(crate) struct Memory {
    /// The table, then the bytes, so that one host register addresses both.
    map: MmapMut,
    /// The lowest address, and the one past the highest.
    start: usize,
    end: usize,
    /// For each page, whether it is [`DIRTY`] and whether it [`HOLDS_CODE`].
    pages: Vec<u8>,
    dirty: Vec<usize>,
    /// What memory held when `dirty` was last empty.
    saved: MemoryImage,
    /// The pages that may have open granules.
    opened: FxHashSet<usize>,
    guards: Vec<Guard>,
    watched: Vec<Range<usize>>,
    /// For each granule with decoded instructions, a bit for each word of them.
    code: FxHashMap<usize, u64>,
    code_overwritten: bool,
}

impl Memory {
    pub fn new(start: usize, end: usize) -> io::Result<Self> {
        let pages = end.div_ceil(PAGE);
        let map = MmapOptions::new()
            .len(TABLE_BYTES + pages * PAGE)
            .no_reserve_swap()
            .map_anon()?;
        Ok(Self {
            map,
            start,
            end,
            pages: vec![0; pages],
            dirty: Vec::new(),
            saved: MemoryImage(vec![None; pages.div_ceil(PAGES_PER_GROUP)]),
            opened: FxHashSet::default(),
            guards: Vec::new(),
            watched: Vec::new(),
            code: FxHashMap::default(),
            code_overwritten: false,
        })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    fn holds(&self, range: &Range<usize>) -> bool {
        self.start <= range.start && range.end <= self.end
    }

    pub fn end(&self) -> usize {
        self.end
    }

    /// The host address of guest address 0. The table ends there.
    pub fn base(&mut self) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(TABLE_BYTES)
    }

    /// The bytes at `address`, if all of them exist. Guards do not apply.
    pub fn bytes(&self, address: u32, length: usize) -> Option<&[u8]> {
        let range = span(address, length);
        self.holds(&range).then(|| &self.map[TABLE_BYTES..][range])
    }

    /// The same for writing. The bytes count as changed.
    pub fn bytes_mut(&mut self, address: u32, length: usize) -> Option<&mut [u8]> {
        let range = span(address, length);
        if !self.holds(&range) {
            return None;
        }
        for page in range.start / PAGE..range.end.div_ceil(PAGE) {
            if self.pages[page] != DIRTY {
                self.note_write(page, &range);
            }
        }
        Some(&mut self.map[TABLE_BYTES..][range])
    }

    fn note_write(&mut self, page: usize, range: &Range<usize>) {
        if self.pages[page] & DIRTY == 0 {
            self.pages[page] |= DIRTY;
            self.dirty.push(page);
        }
        if self.pages[page] & HOLDS_CODE != 0 {
            let (start, end) = (page * PAGE, (page + 1) * PAGE);
            let mut words = range.start.max(start) / 4..range.end.min(end).div_ceil(4);
            self.code_overwritten |= words.any(|word| self.is_code(word * 4));
        }
    }

    /// Fails as a program's access of `length` bytes would, alignment aside.
    pub fn check(&self, address: u32, length: usize, access: Access) -> Result<(), Cause> {
        let range = span(address, length);
        if !self.holds(&range) {
            return Err(Cause::Unmapped { address, access });
        }
        match self.guard_against(&range, access) {
            Some(kind) => Err(Cause::Guard {
                kind,
                address,
                access,
            }),
            None => Ok(()),
        }
    }

    pub fn guard_against(&self, range: &Range<usize>, access: Access) -> Option<GuardKind> {
        let guard = self.guards.iter().find(|g| g.forbids(range, access))?;
        Some(guard.kind)
    }

    /// A program's load of up to a word, which has passed [`Memory::check`].
    pub fn load(&mut self, address: u32, length: usize) -> u32 {
        self.open(address);
        let mut value = [0; 4];
        value[..length].copy_from_slice(self.bytes(address, length).expect("it was checked"));
        u32::from_le_bytes(value)
    }

    /// A program's store of up to a word, which has passed [`Memory::check`].
    pub fn store(&mut self, address: u32, length: usize, value: u32) {
        let bytes = self.bytes_mut(address, length).expect("it was checked");
        bytes.copy_from_slice(&value.to_le_bytes()[..length]);
        self.open(address);
    }

    #[inline]
    pub fn permits(&self, granule: usize) -> Permits {
        Permits(u16::from_ne_bytes(self.map.as_chunks().0[granule]))
    }

    pub fn set_permits(&mut self, granule: usize, permits: Permits) {
        self.map.as_chunks_mut().0[granule] = permits.0.to_ne_bytes();
    }

    /// Opens a granule for `access`, if that is safe, and says whether it is open.
    pub fn prepare(&mut self, granule: usize, access: Access) -> bool {
        let address = (granule * GRANULE) as u32;
        let needed = Permits::PLAIN & Permits::of(access);
        if !self.permits(granule).meets(needed) && self.check(address, GRANULE, access).is_ok() {
            if access == Access::Store {
                self.note_write(granule * GRANULE / PAGE, &(0..0));
            }
            self.open(address);
        }
        self.permits(granule).meets(needed)
    }

    /// Opens as much of the page around `address` as is safe.
    fn open(&mut self, address: u32) {
        let (page, touched) = (address as usize / PAGE, address as usize / GRANULE);
        if self.permits(touched) & Permits::PLAIN == self.permission(touched) {
            return;
        }
        self.opened.insert(page);
        for granule in granules_of(page) {
            self.set_permits(granule, self.permits(granule) | self.permission(granule));
        }
    }

    fn permission(&self, granule: usize) -> Permits {
        let range = granule * GRANULE..(granule + 1) * GRANULE;
        if !self.holds(&range) || self.guard_against(&range, Access::Load).is_some() {
            return Permits::NONE;
        }
        let page = self.pages[range.start / PAGE];
        let checked = page & DIRTY == 0
            || (page & HOLDS_CODE != 0 && self.code.contains_key(&granule))
            || self.guard_against(&range, Access::Store).is_some()
            || self.watched.iter().any(|watched| overlap(watched, &range));
        Permits::PLAIN & Permits::up_to(if checked { Access::Load } else { Access::Store })
    }

    fn close_to_stores(&mut self, granule: usize) {
        if self.permits(granule).meets(Permits::STORES) {
            self.set_permits(granule, self.permits(granule) & Permits::LOADS);
        }
    }

    fn close_all(&mut self) {
        for page in std::mem::take(&mut self.opened) {
            granules_of(page).for_each(|granule| self.set_permits(granule, Permits::NONE));
        }
    }

    pub fn set_guards(&mut self, guards: Vec<Guard>) {
        self.guards = guards;
        self.close_all();
    }

    /// Keeps the engines from storing to these ranges on their own.
    pub fn set_watched(&mut self, watched: Vec<Range<usize>>) {
        if watched != self.watched {
            self.watched = watched;
            self.close_all();
        }
    }

    pub fn instruction(&self, address: u32) -> Result<u32, Cause> {
        let access = Access::Fetch;
        if !address.is_multiple_of(4) {
            return Err(Cause::Misaligned { address, access });
        }
        self.word(address)
            .ok_or(Cause::Unmapped { address, access })
    }

    /// Reads an instruction word and remembers that a decoded copy of it exists.
    pub fn fetch(&mut self, address: u32) -> Result<u32, Cause> {
        let word = self.instruction(address)?;
        let granule = address as usize / GRANULE;
        *self.code.entry(granule).or_default() |= word_bit(address as usize);
        self.pages[address as usize / PAGE] |= HOLDS_CODE;
        // A thread that is ahead may have stored here too early.
        self.code_overwritten |= self
            .permits(granule)
            .meets((Permits::AHEAD | Permits::SPLIT) & Permits::STORES);
        self.close_to_stores(granule);
        Ok(word)
    }

    pub fn word(&self, address: u32) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes(address, 4)?.first_chunk()?))
    }

    fn is_code(&self, address: usize) -> bool {
        self.code
            .get(&(address / GRANULE))
            .is_some_and(|words| words & word_bit(address) != 0)
    }

    /// Whether a fetched word has been written since [`Memory::forget_code`].
    pub fn code_overwritten(&self) -> bool {
        self.code_overwritten
    }

    pub fn forget_code(&mut self) {
        for (granule, _) in self.code.drain() {
            self.pages[granule * GRANULE / PAGE] &= !HOLDS_CODE;
        }
        self.code_overwritten = false;
    }

    /// The present contents.
    pub fn save(&mut self) -> MemoryImage {
        for page in self.take_dirty() {
            let bytes = &self.map[TABLE_BYTES + page * PAGE..][..PAGE];
            if self.saved.page(page).is_some_and(|old| **old == *bytes) {
                continue;
            }
            let group = self.saved.0[page / PAGES_PER_GROUP]
                .get_or_insert_with(|| Arc::new([const { None }; PAGES_PER_GROUP]));
            Arc::make_mut(group)[page % PAGES_PER_GROUP] = Some(bytes.into());
        }
        self.saved.clone()
    }

    pub fn restore(&mut self, image: &MemoryImage) {
        let mut changed = self.take_dirty();
        changed.extend(self.saved.pages_unlike(image));
        for page in changed {
            let wanted = image.page(page).map_or(&[0; PAGE][..], |bytes| bytes);
            let start = page * PAGE;
            if self.pages[page] & HOLDS_CODE != 0 {
                let now = &self.map[TABLE_BYTES + start..][..PAGE];
                self.code_overwritten |=
                    (0..PAGE).any(|at| now[at] != wanted[at] && self.is_code(start + at));
            }
            self.map[TABLE_BYTES + start..][..PAGE].copy_from_slice(wanted);
        }
        self.saved = image.clone();
    }

    fn take_dirty(&mut self) -> Vec<usize> {
        let dirty = std::mem::take(&mut self.dirty);
        for &page in &dirty {
            self.pages[page] &= !DIRTY;
            granules_of(page).for_each(|granule| self.close_to_stores(granule));
        }
        dirty
    }
}

fn span(address: u32, length: usize) -> Range<usize> {
    address as usize..(address as usize).saturating_add(length)
}

fn granules_of(page: usize) -> Range<usize> {
    page * (PAGE / GRANULE)..(page + 1) * (PAGE / GRANULE)
}

fn word_bit(address: usize) -> u64 {
    1 << (address % GRANULE / 4)
}
