//! A scratch folder to run commands in, and running C without leaving the process.

use connex::toolchain::{Settings, Toolchain};
use connex_asm::Executable;
use connex_isa::Machine;
use connex_sim::{CapturedConsole, Simulator};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::{env, fs};

/// Ends a miscompiled program's run.
const CYCLE_LIMIT: u64 = 4_000_000_000;

/// A path in the checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file under `folder`, sorted.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    entries.sort();
    entries
        .into_iter()
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

pub fn machine(name: &str, settings: &[(&str, i64)]) -> Arc<Machine> {
    let settings: Vec<_> = settings
        .iter()
        .map(|&(name, value)| (name.into(), value))
        .collect();
    Arc::new(connex_md::load(name, &settings).unwrap())
}

/// Compiles and links a C file.
pub fn build(machine: &Machine, path: &Path, settings: &Settings) -> Result<Executable, String> {
    let program =
        Toolchain::new(machine).build(path.to_str().unwrap(), &fs::read(path).unwrap(), settings);
    program.map_err(|failure| failure.to_string())
}

/// What a program prints, if it exits with status 0.
pub fn simulate(machine: &Arc<Machine>, program: &Executable) -> Result<String, String> {
    simulate_counting(machine, program).map(|(output, _)| output)
}

/// The same, with the cycles of the run.
pub fn simulate_counting(
    machine: &Arc<Machine>,
    program: &Executable,
) -> Result<(String, u64), String> {
    let mut simulator = Simulator::new(machine.clone(), program, Default::default())
        .map_err(|cause| cause.to_string())?;
    let console = CapturedConsole::default();
    simulator.set_console(console.clone());
    let stop = simulator.run(CYCLE_LIMIT);
    simulator.flush().unwrap();
    match simulator.exit_status() {
        Some(0) => Ok((text(&console.output()), simulator.cycles())),
        _ => Err(format!("{stop:?}\n{}", text(&console.error()))),
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// An empty folder, with the toolchain's commands on the path.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn prepare(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.prepare(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        text(&fs::read(self.path(name)).unwrap())
    }

    /// Copies in a folder of the checkout.
    pub fn copy(&self, folder: &str) -> &Self {
        for path in files_under(&checkout(folder)) {
            fs::copy(
                &path,
                self.prepare(path.strip_prefix(checkout("")).unwrap()),
            )
            .unwrap();
        }
        self
    }

    /// Runs shell commands up to the first that fails.
    pub fn shell(&self, script: &str) -> Output {
        let ours = Path::new(env!("CARGO_BIN_EXE_connexcc"))
            .parent()
            .unwrap()
            .to_owned();
        let path = env::join_paths(
            [ours]
                .into_iter()
                .chain(env::split_paths(&env::var_os("PATH").unwrap())),
        )
        .unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script])
            .current_dir(self.0.path())
            .env("PATH", path)
            .stdin(Stdio::null())
            .output()
            .unwrap()
    }

    /// The standard output of commands that must succeed.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let output = self.shell(script);
        assert!(
            output.status.success(),
            "`{script}` ended with {}:\n{}{}",
            output.status,
            text(&output.stdout),
            text(&output.stderr)
        );
        text(&output.stdout)
    }

    /// The standard error of commands that must end with `status`.
    #[track_caller]
    pub fn fail(&self, script: &str, status: i32) -> String {
        let output = self.shell(script);
        assert_eq!(
            output.status.code(),
            Some(status),
            "`{script}` said:\n{}",
            text(&output.stderr)
        );
        text(&output.stderr)
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Compares `text` with a file of the checkout, or with `UPDATE` set, writes it there.
#[track_caller]
pub fn assert_pinned(path: &str, text: &str) {
    if env::var_os("UPDATE").is_some() {
        fs::write(checkout(path), text).unwrap();
    }
    let pinned = fs::read_to_string(checkout(path)).unwrap_or_default();
    let line = pinned
        .lines()
        .zip(text.lines())
        .take_while(|(old, new)| old == new)
        .count();
    let [old, new] = [&pinned[..], text].map(|text| text.lines().nth(line).unwrap_or_default());
    assert!(
        pinned == text,
        "{path}:{} has\n{old}\nbut it is now\n{new}\nUPDATE=1 accepts the change",
        line + 1
    );
}
