//! The daemon behind `browse`, `teach` and `ask`. It leaves when it has no session, or has long had no command.

use std::{sync::Arc, time::Duration};

use autobrowse_os::Socket;
use autobrowse_workspace::{At, Lock};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::{Desk, client::socket_path};
use crate::{
    answer::Answer,
    cli::{Action, Cli},
    error::{Error, Result},
    settings::{Invocation, Settings},
};

const IDLE: Duration = Duration::from_secs(30 * 60);
/// How long a new daemon waits for the client that started it.
const FIRST_COMMAND_LIMIT: Duration = Duration::from_secs(10);

pub async fn serve() -> Result<Answer> {
    let path = socket_path()?;
    let _only_one = Lock::take(&path.with_extension("lock"), "the daemon's socket")?;
    let listener = autobrowse_os::listen_privately(&path).at(&path)?;
    let (desk, stop) = (Arc::new(Desk::default()), CancellationToken::new());
    crate::commands::cancel_on_interrupt(&stop)?;
    let mut clients = JoinSet::new();
    let mut idle = FIRST_COMMAND_LIMIT;
    loop {
        tokio::select! {
            Ok((socket, _)) = listener.accept() => drop(clients.spawn(attend(socket, desk.clone(), stop.child_token()))),
            Some(ended) = clients.join_next() => {
                idle = ended.ok().flatten().unwrap_or(IDLE);
                if clients.is_empty() && desk.is_empty().await {
                    break;
                }
            }
            () = tokio::time::sleep(idle), if clients.is_empty() => break,
            () = stop.cancelled() => break,
        }
    }
    std::fs::remove_file(&path).ok();
    drop(listener);
    desk.stop(None).await;
    Ok(Answer::default())
}

/// Answers one client. Returns how long that client's workspace lets the daemon idle.
async fn attend(mut socket: Socket, desk: Arc<Desk>, cancel: CancellationToken) -> Option<Duration> {
    let (reader, mut writer) = socket.split();
    let mut lines = BufReader::new(reader).lines();
    let invocation: Invocation = serde_json::from_str(&lines.next_line().await.ok()??).ok()?;
    writer.write_all(b"\n").await.ok()?;
    let mut idle = None;
    let work = async {
        let cli = Cli::read(&invocation.arguments).map_err(|error| Error::Usage(error.to_string()))?;
        let settings = Settings::load(&cli.workspace, &invocation)?;
        idle = settings.config.browser.idle_seconds.map(Duration::from_secs);
        let answer = match &cli.action {
            Action::Browse(browse) => desk.browse(&settings, browse).await?,
            Action::Teach(teach) => desk.teach(&settings, teach).await?,
            Action::Ask(ask) => desk.ask(&settings, ask, cancel.clone()).await?,
            _ => return Err(Error::Usage("the daemon does not take that command".into())),
        };
        // Only the form that will be printed is sent.
        Ok(if cli.json {
            Answer { text: String::new(), ..answer }
        } else {
            Answer { json: Default::default(), ..answer }
        })
    };
    // A client that goes away, as on Ctrl-C, cancels its request; the work still ends in order.
    let watch = async {
        lines.next_line().await.ok();
        cancel.cancel();
        std::future::pending().await
    };
    let answer = tokio::select! { answered = work => answered.unwrap_or_else(Answer::from), never = watch => never };
    writer.write_all((serde_json::to_string(&answer).ok()? + "\n").as_bytes()).await.ok();
    idle
}
