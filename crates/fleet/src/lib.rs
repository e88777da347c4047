//! Jobs on NATS JetStream: a coordinator's [`Queue`], and its [`Worker`]s.
//!
//! A work-queue stream delivers jobs, at least once. A key-value bucket makes that safe: a job claims its writes
//! there before sending any, and its first result is the only one. Files travel through an object store.

mod bundle;
mod coordinator;
mod server;
mod ticket;
mod worker;

use autobrowse_harness::{Fault, HarnessError};
pub use coordinator::Queue;
pub use server::{Address, Server};
pub use worker::{MOST_TRIES, Worker};

#[derive(Debug, thiserror::Error)]
pub enum FleetError {
    #[error("could not connect to the queue at {host}: {cause}. Check the address and the credentials")]
    Connect { host: String, cause: String },
    #[error("the queue could not {action}: {cause}. Check that nats-server is running with JetStream (-js)")]
    Server { action: &'static str, cause: String },
    #[error("a job's files could not be moved: {0}")]
    Files(#[from] std::io::Error),
    #[error("a message on the queue cannot be read ({0}). Run the same autobrowse version on every machine")]
    Message(#[from] serde_json::Error),
}

impl From<FleetError> for HarnessError {
    fn from(error: FleetError) -> Self {
        Self::Stopped { message: error.to_string(), fault: Fault::Service }
    }
}

type Result<T, E = FleetError> = std::result::Result<T, E>;
