//! Passes one invocation to the daemon, starting it if need be.

use std::{
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use autobrowse_os::BlockingSocket;
use autobrowse_workspace::At;
use serde_json::json;

use crate::{
    answer::Answer,
    cli::{Action, Cli},
    error::{Error, Result},
    settings::Invocation,
};

const START_LIMIT: Duration = Duration::from_secs(10);

/// Each release has its own daemon, so that the two ends always agree.
pub(super) fn socket_path() -> Result<PathBuf> {
    let folder = autobrowse_os::runtime_dir();
    autobrowse_os::ensure_private_dir(&folder).at(&folder)?;
    Ok(folder.join(concat!("daemon-", env!("CARGO_PKG_VERSION"), ".sock")))
}

pub fn send(cli: &Cli, invocation: &Invocation) -> Result<Answer> {
    let path = socket_path()?;
    let word = if let Action::Browse(browse) = &cli.action { browse.words[0].trim() } else { "" };
    // A daemon that is just leaving takes no command, and says so by closing without a word of greeting.
    for _ in 0..3 {
        let mut socket = match BlockingSocket::connect(&path) {
            Ok(socket) => socket,
            Err(_) if ["status", "stop"].contains(&word) => break,
            Err(_) => start_daemon(&path)?,
        };
        let request = serde_json::to_string(invocation).unwrap_or_default() + "\n";
        let sent = socket.write_all(request.as_bytes());
        let mut lines = BufReader::new(socket).lines().map_while(std::io::Result::ok);
        if sent.is_ok() && lines.next().is_some() {
            let answer = lines.next().and_then(|line| serde_json::from_str(&line).ok());
            return answer.ok_or_else(|| {
                Error::Daemon("ended during the command, which may or may not have run, and its tabs are gone".into())
            });
        }
    }
    match word {
        "status" | "stop" => Ok(Answer::new("No daemon is running.", json!({ "running": false, "sessions": [] }))),
        _ => Err(Error::Daemon("takes no commands".into())),
    }
}

fn start_daemon(path: &std::path::Path) -> Result<BlockingSocket> {
    let mut command = Command::new(std::env::current_exe().map_err(Error::Start)?);
    command.arg("daemon").current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut daemon = autobrowse_os::own_group(&mut command).spawn().map_err(Error::Start)?;
    let started = Instant::now();
    loop {
        match BlockingSocket::connect(path) {
            Ok(socket) => return Ok(socket),
            Err(error) if started.elapsed() > START_LIMIT => {
                return Err(Error::Daemon(format!("did not start ({}: {error})", path.display())));
            }
            // It found the lock held by one that was on its way out.
            Err(_) if daemon.try_wait().is_ok_and(|ended| ended.is_some()) => {
                daemon = command.spawn().map_err(Error::Start)?
            }
            Err(_) => {}
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
