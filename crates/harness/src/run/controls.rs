//! Stopping, pausing and steering a run from another process, over a socket that only its owner can open.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use autobrowse_core::{command::Command, event::Event, outcome::Outcome, text::digest};
use autobrowse_os::Socket;
use autobrowse_workspace::RunFolder;
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
    task::AbortHandle,
};
use tokio_util::sync::CancellationToken;

use super::Run;
use crate::error::{HarnessError, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Control {
    Stop,
    Pause,
    Resume,
    Steer(String),
    /// A command in the browser of a paused run.
    Browse(Command),
}

type Request = (Control, oneshot::Sender<Option<Outcome>>);

pub(super) struct Controls {
    pub stop: CancellationToken,
    is_paused: Arc<AtomicBool>,
    requests: mpsc::UnboundedReceiver<Request>,
    /// What the agent is to be told with its next message.
    pub instructions: Vec<String>,
    listener: Option<(PathBuf, AbortHandle)>,
}

fn socket_of(dir: &Path) -> PathBuf {
    let dir = dir.canonicalize().unwrap_or_else(|_| dir.into());
    autobrowse_os::runtime_dir().join(format!("run-{}", digest([dir.as_os_str().as_encoded_bytes()])))
}

/// Sends a control to a running run, and returns what a browser command did.
pub async fn control(run: &RunFolder, control: &Control) -> Result<Outcome> {
    let exchange = async {
        let mut socket = Socket::connect(socket_of(&run.dir)).await.ok()?;
        socket.write_all((serde_json::to_string(control).ok()? + "\n").as_bytes()).await.ok()?;
        serde_json::from_str::<Option<Outcome>>(&BufReader::new(socket).lines().next_line().await.ok()??).ok()
    };
    exchange
        .await
        .ok_or_else(|| HarnessError::NotRunning(run.name()))?
        .ok_or_else(|| HarnessError::NotPaused(run.name()))
}

impl Controls {
    /// A run without a socket still runs; it only cannot be controlled.
    pub fn listen(dir: &Path, stop: CancellationToken) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let is_paused = Arc::<AtomicBool>::default();
        let path = socket_of(dir);
        let bound = autobrowse_os::ensure_private_dir(&autobrowse_os::runtime_dir())
            .and_then(|()| autobrowse_os::listen_privately(&path));
        let (stopping, pausing) = (stop.clone(), is_paused.clone());
        let serve = async move |listener: autobrowse_os::SocketListener| {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(answer(socket, sender.clone(), stopping.clone(), pausing.clone()));
            }
        };
        let listener =
            bound.ok().map(|listener| (path, tokio::spawn(async move { serve(listener).await }).abort_handle()));
        Self { stop, is_paused, requests, instructions: Vec::new(), listener }
    }

    pub fn resume(&self) {
        self.is_paused.store(false, Ordering::SeqCst);
    }
}

impl Drop for Controls {
    fn drop(&mut self) {
        if let Some((path, task)) = &self.listener {
            task.abort();
            std::fs::remove_file(path).ok();
        }
    }
}

async fn answer(
    mut socket: Socket,
    requests: mpsc::UnboundedSender<Request>,
    stop: CancellationToken,
    is_paused: Arc<AtomicBool>,
) -> Option<()> {
    let (reader, mut writer) = socket.split();
    let control: Control = serde_json::from_str(&BufReader::new(reader).lines().next_line().await.ok()??).ok()?;
    let (reply, replied) = oneshot::channel();
    match control {
        Control::Stop => stop.cancel(),
        Control::Pause | Control::Resume => is_paused.store(matches!(control, Control::Pause), Ordering::SeqCst),
        _ => {}
    }
    let outcome = match control {
        Control::Browse(_) if !is_paused.load(Ordering::SeqCst) => None,
        Control::Browse(_) => requests.send((control, reply)).ok().and(replied.await.ok())?,
        _ => requests.send((control, reply)).ok().map(|()| Outcome::default()),
    };
    writer.write_all((serde_json::to_string(&outcome).ok()? + "\n").as_bytes()).await.ok()
}

impl Run {
    /// Between two commands: takes instructions, and waits for as long as the run is paused.
    pub(super) async fn checkpoint(&mut self) {
        while let Ok(request) = self.controls.requests.try_recv() {
            self.obey(request).await;
        }
        if self.controls.is_paused.load(Ordering::SeqCst) {
            self.progress(crate::rig::Progress::Waiting("paused".into()));
            self.stay_paused().await;
        }
    }

    pub(super) async fn stay_paused(&mut self) {
        self.controls.is_paused.store(true, Ordering::SeqCst);
        while self.controls.is_paused.load(Ordering::SeqCst) {
            match self.controls.requests.recv().await {
                Some(request) => self.obey(request).await,
                None => std::future::pending().await,
            }
        }
    }

    async fn obey(&mut self, (control, reply): Request) {
        let instruction = match control {
            Control::Steer(instruction) => instruction,
            Control::Browse(command) => {
                let outcome = Box::pin(self.execute(&command)).await;
                let done = format!(
                    "A person ran `{}` in your browser:\n{}",
                    outcome.durable(&command),
                    crate::prompts::as_data(&outcome.text())
                );
                reply.send(Some(outcome)).ok();
                if command.only_looks() {
                    return;
                }
                done
            }
            Control::Stop | Control::Pause | Control::Resume => return,
        };
        self.record(Event::Steered { instruction: instruction.clone() });
        self.controls.instructions.push(instruction);
    }
}
