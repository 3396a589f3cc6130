//! The host thread that compiles regions, while the interpreter goes on.

use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use super::compiler::{Compiled, Compiler, Target};
use super::region::Region;

/// The host has no code generator, or allows no new code or thread.
pub(super) struct Unavailable;

/// Its code is freed some time after it is dropped.
pub(super) struct Worker {
    jobs: Sender<(Region, Target)>,
    results: Receiver<Compiled>,
    pub is_busy: bool,
}

impl Worker {
    pub fn start() -> Result<Self, Unavailable> {
        let ((jobs, queue), (finished, results)) = (channel::<(Region, Target)>(), channel());
        let work = move || {
            let mut compiler = Compiler::new()?;
            let compiled = queue
                .iter()
                .map_while(|(region, target)| compiler.compile(&region, &target));
            compiled.for_each(move |compiled| _ = finished.send(compiled));
            // A failure has ended the results, but the earlier code must live until the queue closes.
            queue.iter().for_each(drop);
            Some(())
        };
        std::thread::Builder::new()
            .name("jit".into())
            .spawn(work)
            .map_err(|_| Unavailable)?;
        Ok(Self {
            jobs,
            results,
            is_busy: false,
        })
    }

    pub fn submit(&mut self, region: Region, target: Target) -> Result<(), Unavailable> {
        self.is_busy = true;
        self.jobs.send((region, target)).map_err(|_| Unavailable)
    }

    /// The region that was submitted, if it is ready or the caller will `wait`.
    pub fn collect(&mut self, wait: bool) -> Result<Option<Compiled>, Unavailable> {
        let result = match wait {
            _ if !self.is_busy => return Ok(None),
            true => self.results.recv().map_err(TryRecvError::from),
            false => self.results.try_recv(),
        };
        self.is_busy = result.is_err();
        match result {
            Err(TryRecvError::Disconnected) => Err(Unavailable),
            result => Ok(result.ok()),
        }
    }
}
