//! A workspace in a temporary folder, and the binary run in it with a cleared environment.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::Provider;

/// Keeps a browser on this machine, whatever a page asks for.
pub const LOOPBACK_ONLY: [&str; 2] =
    ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"];

pub struct Project {
    binary: PathBuf,
    folder: TempDir,
    variables: HashMap<String, String>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    both: String,
}

/// Both streams, for assertions on text.
impl AsRef<str> for Output {
    fn as_ref(&self) -> &str {
        &self.both
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code().unwrap_or(-1), both: format!("{stderr}{stdout}"), stdout, stderr }
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "wrong exit status after:\n{}", self.both);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.both))
    }
}

/// A process that is killed if the test ends first.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap_or_else(|error| panic!("{command:?}: {error}")),
        ))
    }

    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().expect("it is running")
    }

    pub fn signal(&mut self, name: &str) {
        assert!(
            Command::new("sh")
                .arg("-c")
                .arg(format!("kill -s {name} {}", self.child().id()))
                .status()
                .is_ok_and(|status| status.success())
        );
    }

    pub fn wait(mut self) -> Output {
        self.0.take().expect("it is running").wait_with_output().expect("its output").into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}

impl Project {
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let folder = tempfile::Builder::new().prefix("ab").tempdir().expect("a temporary folder");
        let mut variables: HashMap<_, _> = ["PATH", "CHROME_PATH"]
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)))
            .collect();
        for (name, inside) in [("HOME", "home"), ("XDG_RUNTIME_DIR", "run"), ("TMPDIR", "tmp")] {
            std::fs::create_dir(folder.path().join(inside)).expect("a folder");
            variables.insert(name.into(), folder.path().join(inside).display().to_string());
        }
        let project = Self { binary: binary.into(), folder, variables };
        project.configure("");
        project
    }

    /// Writes autobrowse.toml. `more` begins inside its `[browser]` table.
    pub fn configure(&self, more: &str) -> &Self {
        self.write("autobrowse.toml", format!("[browser]\nargs = {LOOPBACK_ONLY:?}\n{more}\n"))
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.variables.insert(name.into(), value.to_string());
        self
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    /// Makes the stand-in this project's Anthropic.
    pub fn with_model(mut self, provider: &Provider) -> Self {
        self.set("ANTHROPIC_API_KEY", Provider::KEY).set("ANTHROPIC_BASE_URL", provider.site.url(""));
        self
    }

    /// A path in the workspace. `../home`, `../run` and `../tmp` are the process's own.
    pub fn path(&self, relative: &str) -> PathBuf {
        let workspace = self.folder.path().join("work");
        relative.strip_prefix("../").map_or_else(|| workspace.join(relative), |beside| self.folder.path().join(beside))
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().expect("a parent"))
            .and_then(|()| std::fs::write(&path, content))
            .expect("a file");
        self
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    #[track_caller]
    pub fn read_json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).expect("JSON")
    }

    #[track_caller]
    pub fn read_lines(&self, relative: &str) -> Vec<Value> {
        self.read(relative).lines().map(|line| serde_json::from_str(line).expect("a JSON line")).collect()
    }

    /// Every file below a folder, with its content.
    pub fn files(&self, relative: &str) -> Vec<(PathBuf, String)> {
        let found = walkdir::WalkDir::new(self.path(relative))
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        found
            .map(|entry| {
                (entry.path().into(), String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap_or_default()).into())
            })
            .collect()
    }

    /// Any program, in the workspace and the project's environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.variables).current_dir(self.path("")).stdin(Stdio::null());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    pub fn run_with(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().expect("the binary runs").into()
    }

    /// Runs the binary with arguments that hold no spaces.
    pub fn run(&self, line: &str) -> Output {
        self.run_with(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn start(&self, line: &str) -> Running {
        Running::start(&mut self.command(&line.split_whitespace().collect::<Vec<_>>()))
    }

    /// A browse command that must succeed.
    #[track_caller]
    pub fn browse(&self, line: &str) -> Output {
        self.run_with(&["browse", line]).exits(0)
    }

    /// A browse command that must fail.
    #[track_caller]
    pub fn refused(&self, line: &str) -> Output {
        self.run_with(&["browse", line]).exits(1)
    }

    /// The ids of the processes of the browsers that this project has started.
    pub fn browser_processes(&self) -> Vec<u32> {
        let mark = format!("--user-data-dir={}", self.path("../tmp").display());
        let listed = Command::new("ps").args(["-axww", "-o", "pid=,args="]).output().expect("ps");
        let lines = String::from_utf8_lossy(&listed.stdout).into_owned();
        lines
            .lines()
            .filter(|line| line.contains(&mark))
            .filter_map(|line| line.split_whitespace().next()?.parse().ok())
            .collect()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.configure("");
        self.command(&["browse", "stop"]).output().ok();
    }
}
