//! The `autobrowse` binary: arguments in, one [`Answer`] out.

mod answer;
mod cli;
mod commands;
mod config;
mod desk;
mod error;
mod mcp;
mod settings;
mod terminal;

use std::process::ExitCode;

use answer::Answer;
use cli::{Action, Cli};
use settings::Invocation;

/// A trial inside a lesson inside a tool call nests deeper than the usual 2 MiB allow in a debug build.
const STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    let invocation = Invocation::of_this_process();
    let cli = match Cli::read(&invocation.arguments) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && invocation.arguments.iter().any(|argument| argument == "--json") => {
            return Answer::from(error::Error::Usage(error.to_string())).print(true);
        }
        Err(error) => error.exit(),
    };
    let is_json = cli.json;
    let answered = match &cli.action {
        // These only pass a message to the daemon, and so start no runtime.
        Action::Browse(browse) if browse.run.is_none() => desk::client::send(&cli, &invocation),
        Action::Teach(_) | Action::Ask(_) => desk::client::send(&cli, &invocation),
        _ => tokio::runtime::Builder::new_multi_thread()
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()
            .map_err(error::Error::Start)
            .and_then(|runtime| {
                // On a worker, the command shares a thread with the browser's replies, and need not be woken for each.
                let command = runtime.spawn(commands::dispatch(cli, invocation));
                let answered =
                    runtime.block_on(command).unwrap_or_else(|panic| std::panic::resume_unwind(panic.into_panic()));
                // A thread that waits for the Enter key must not keep the process alive.
                runtime.shutdown_timeout(std::time::Duration::from_millis(200));
                answered
            }),
    };
    answered.unwrap_or_else(Answer::from).print(is_json)
}
