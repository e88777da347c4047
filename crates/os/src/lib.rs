//! Every Unix-only call of the project. A port to another system replaces this file.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io,
    os::unix::{
        fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command},
};

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
pub use std::os::unix::{fs::symlink, net::UnixStream as BlockingSocket};
pub use tokio::net::{
    UnixListener as SocketListener, UnixStream as Socket,
    unix::pipe::{Receiver as PipeReader, Sender as PipeWriter},
};
use tokio::signal::unix::{SignalKind, signal};

pub fn is_root() -> bool {
    geteuid().is_root()
}

/// Creates a folder that only its owner can enter. Fails if it exists.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Whether it is a folder of this user, and no link to one.
pub fn is_own_dir(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|found| found.is_dir() && found.uid() == geteuid().as_raw())
}

/// Creates a folder and its parents, and makes sure that the folder is this user's alone.
pub fn ensure_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).recursive(true).create(path)?;
    let found = fs::symlink_metadata(path)?;
    if !is_own_dir(path) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is not a folder of this user"));
    }
    if found.mode() & 0o077 == 0 { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(0o700)) }
}

/// Options under which a new file is readable by its owner only.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// The permissions to ask for when creating a file; the user's umask applies to them.
pub fn file_permissions(private: bool) -> Permissions {
    Permissions::from_mode(if private { 0o600 } else { 0o666 })
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.mode() & 0o100 != 0)
}

pub fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

/// Where this user's sockets go. Their paths must stay short.
pub fn runtime_dir() -> PathBuf {
    match std::env::var_os("XDG_RUNTIME_DIR").filter(|dir| !dir.is_empty()) {
        Some(dir) => PathBuf::from(dir).join("autobrowse"),
        None => std::env::temp_dir().join(format!("autobrowse-{}", geteuid().as_raw())),
    }
}

/// Listens on a socket that only its owner can open, replacing a dead one.
pub fn listen_privately(path: &Path) -> io::Result<SocketListener> {
    fs::remove_file(path).ok();
    let listener = SocketListener::bind(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// A command line for the user's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(line);
    command
}

/// Keeps a child out of this terminal's process group, and so out of reach of its Ctrl-C.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Ends, when dropped, a process started with [`own_group`] and all that it started.
pub struct Group(pub u32);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(pid) = i32::try_from(self.0).ok().and_then(Pid::from_raw) {
            kill_process_group(pid, Signal::KILL).ok();
        }
    }
}

/// Starts a program that reads descriptor 3 and writes descriptor 4, as Chrome's `--remote-debugging-pipe` does.
pub fn spawn_with_pipes(mut command: Command) -> io::Result<(Child, PipeWriter, PipeReader)> {
    let (child_reads, we_write) = io::pipe()?;
    let (we_read, child_writes) = io::pipe()?;
    let mappings = vec![
        FdMapping { parent_fd: child_reads.into(), child_fd: 3 },
        FdMapping { parent_fd: child_writes.into(), child_fd: 4 },
    ];
    let child = own_group(command.fd_mappings(mappings).map_err(io::Error::other)?).spawn()?;
    Ok((child, PipeWriter::from_owned_fd(we_write.into())?, PipeReader::from_owned_fd(we_read.into())?))
}

/// The signals that ask a process to end: INT and TERM.
pub struct Interrupts([tokio::signal::unix::Signal; 2]);

impl Interrupts {
    pub fn listen() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
