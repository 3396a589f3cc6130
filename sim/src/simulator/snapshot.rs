//! Going back in time.
//!
//! A run depends only on its state and on the host's answers, which are journaled. So restoring a
//! snapshot and running again reaches exactly the same states, and repeats no effect on the host.

use std::sync::Arc;

use connex_isa::Machine;

use crate::Simulator;
use crate::devices::Devices;
use crate::host::HostState;
use crate::schedule::Clock;
use crate::state::memory::MemoryImage;
use crate::state::thread::Thread;

/// Local memory is saved in pieces of this many cells, which snapshots share.
const PIECE: usize = 8192;

/// The whole state of a machine at one moment. It belongs to the simulator that made it.
#[derive(Clone)]
pub struct Snapshot {
    machine: Arc<Machine>,
    clock: Clock,
    threads: Vec<Thread>,
    main: MemoryImage,
    local: Vec<Arc<[u16]>>,
    devices: Devices,
    host: HostState,
    bytes: usize,
}

impl Snapshot {
    /// [`Simulator::cycle`] when it was taken.
    pub fn cycle(&self) -> u64 {
        self.clock.next
    }

    /// About how much memory it took, beyond what it shares with the snapshot before.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Simulator {
    /// Saves the state. It copies only the pages that changed since the last snapshot or restore.
    pub fn snapshot(&mut self) -> Snapshot {
        let mut snapshot = self.save();
        let earlier = self.last_snapshot.as_ref();
        let is_new = |&(place, piece): &(usize, _)| {
            earlier.is_none_or(|earlier| !Arc::ptr_eq(&earlier.local[place], piece))
        };
        let pieces = snapshot.local.iter().enumerate().filter(is_new).count();
        let thread = size_of::<Thread>() + size_of_val(self.threads[0].lines.all());
        snapshot.bytes = snapshot
            .main
            .bytes_unlike(earlier.map(|earlier| &earlier.main))
            + pieces * size_of::<[u16; PIECE]>()
            + self.threads.len() * thread;
        self.last_snapshot = Some(Snapshot {
            threads: Vec::new(),
            ..snapshot.clone()
        });
        snapshot
    }

    pub(crate) fn save(&mut self) -> Snapshot {
        let pieces = self.system.local.lines.all().chunks(PIECE).enumerate();
        let local = pieces.map(|(place, piece)| match self.saved_local.get(place) {
            Some(saved) if **saved == *piece => saved.clone(),
            _ => piece.into(),
        });
        self.saved_local = local.collect();
        Snapshot {
            machine: self.machine.clone(),
            clock: self.clock,
            threads: self.threads.clone(),
            main: self.system.memory.save(),
            local: self.saved_local.clone(),
            devices: self.system.devices.clone(),
            host: self.system.host.state.clone(),
            bytes: 0,
        }
    }

    /// Goes back, or forward, to a snapshot. One that is later than an edit of the state describes
    /// a future that no longer happens, and must not be restored.
    ///
    /// # Panics
    /// If the snapshot is of another machine.
    pub fn restore(&mut self, snapshot: &Snapshot) {
        // The engines trust a thread's lines to have the sizes that this machine gives them.
        assert!(
            Arc::ptr_eq(&self.machine, &snapshot.machine),
            "the snapshot is of another machine"
        );
        self.clock = snapshot.clock;
        self.threads.clone_from(&snapshot.threads);
        self.system.memory.restore(&snapshot.main);
        let pieces = self.system.local.lines.all_mut().chunks_mut(PIECE);
        pieces
            .zip(&snapshot.local)
            .for_each(|(piece, saved)| piece.copy_from_slice(saved));
        self.saved_local.clone_from(&snapshot.local);
        self.system.devices.clone_from(&snapshot.devices);
        self.system.host.restore(&snapshot.host);
        (self.bailed, self.reported, self.watches.hit) = (None, None, None);
        self.apply_watches();
        self.connect();
        self.ahead.reconsider(self.clock.next);
    }
}
