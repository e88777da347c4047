//! Loopback sites that log what they receive, stand-ins for hosted models, and a sealed place to run the binary.

pub mod flow;
pub mod practice;
mod project;
mod provider;
mod refusals;
mod site;

use std::time::{Duration, Instant};

pub use project::{LOOPBACK_ONLY, Output, Project, Running};
pub use provider::{Asked, Provider, Role, Say};
pub use site::{Received, Reply, Site, runtime};

/// Waits for a condition, and panics if it does not come.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr()).expect("a free port").port()
}

/// Assertions on text that show the text when they fail.
pub trait Text: AsRef<str> {
    #[track_caller]
    fn has(&self, part: &str) -> &Self {
        assert!(self.as_ref().contains(part), "expected {part:?} in:\n{}", self.as_ref());
        self
    }

    #[track_caller]
    fn lacks(&self, part: &str) -> &Self {
        assert!(!self.as_ref().contains(part), "did not expect {part:?} in:\n{}", self.as_ref());
        self
    }

    /// The first ref that follows `mark`.
    #[track_caller]
    fn ref_after(&self, mark: &str) -> String {
        let rest = self.has(mark).as_ref().split_once(mark).map_or("", |(_, rest)| rest);
        autobrowse_core::text::REF.find(rest).expect("a ref").as_str().trim().into()
    }
}

impl<T: AsRef<str> + ?Sized> Text for T {}
