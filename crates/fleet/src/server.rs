//! The stream, the bucket and the object store, with every call riding out a server's restart.

use std::{fmt::Display, path::PathBuf, time::Duration};

use async_nats::{
    Client, ConnectOptions,
    jetstream::{
        self, Context,
        consumer::{PullConsumer, pull},
        kv::{self, CreateErrorKind},
        object_store::{self, ObjectStore},
        stream::{self, RetentionPolicy},
    },
};
use tokio::{io::AsyncReadExt, time::Instant};
use url::Url;

use crate::{FleetError, Result};

pub(crate) const JOBS: &str = "autobrowse.jobs";
const STATE: &str = "AUTOBROWSE_STATE";
/// A job whose worker has been silent for this long is delivered again.
pub(crate) const ACK_WAIT: Duration = Duration::from_secs(6);
/// How long claims, results and files are kept, and so how long a batch can be resumed.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const OUTAGE_LIMIT: Duration = Duration::from_secs(120);

/// No `Debug`: the address may hold a password.
#[derive(Clone, Default)]
pub struct Address {
    pub url: String,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    pub ca: Option<PathBuf>,
    pub certificate_and_key: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
pub struct Server {
    pub(crate) client: Client,
    pub(crate) jetstream: Context,
    pub(crate) jobs: PullConsumer,
    state: kv::Store,
    files: ObjectStore,
}

/// Repeats a call that is safe to repeat, for as long as an outage may last.
pub(crate) async fn patiently<T, E: Display, F: Future<Output = Result<T, E>>>(
    action: &'static str,
    mut call: impl FnMut() -> F,
) -> Result<T> {
    let started = Instant::now();
    loop {
        let cause = match tokio::time::timeout(OUTAGE_LIMIT / 4, call()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error.to_string(),
            Err(silence) => silence.to_string(),
        };
        if started.elapsed() > OUTAGE_LIMIT {
            return Err(FleetError::Server { action, cause });
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

impl Server {
    /// Connects, and creates whatever is not there yet.
    pub async fn connect(address: &Address) -> Result<Self> {
        let url = Url::parse(&address.url).ok().filter(Url::has_host);
        let host = autobrowse_core::policy::authority_of(url.as_ref());
        let failed = |cause: &dyn Display| FleetError::Connect { host: host.clone(), cause: cause.to_string() };
        let url = url.ok_or_else(|| failed(&"it is not a nats:// or tls:// address"))?;
        let decoded = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let mut options = match (url.username(), url.password()) {
            ("", _) => ConnectOptions::new(),
            (token, None) => ConnectOptions::with_token(decoded(token)),
            (user, Some(password)) => ConnectOptions::with_user_and_password(decoded(user), decoded(password)),
        };
        if let Some(path) = &address.credentials {
            options = options.credentials_file(path).await.map_err(|error| failed(&error))?;
        }
        if let Some(path) = &address.ca {
            options = options.add_root_certificates(path.clone()).require_tls(true);
        }
        if let Some((certificate, key)) = address.certificate_and_key.clone() {
            options = options.add_client_certificate(certificate, key);
        }
        let client = options
            .name("autobrowse")
            // After an outage, a worker must be back before the others take it for lost.
            .reconnect_delay_callback(|tries| Duration::from_millis(100 * tries.saturating_sub(1).min(10) as u64))
            .connect(format!("{}://{host}", url.scheme()))
            .await
            .map_err(|error| failed(&error))?;
        Self::set_up(client).await.map_err(|error| FleetError::Server { action: "be set up", cause: error.to_string() })
    }

    /// What exists is used as it is, so that an operator can create it with replicas or other limits.
    async fn set_up(client: Client) -> Result<Self, async_nats::Error> {
        let jetstream = jetstream::new(client.clone());
        let stream = stream::Config {
            name: "AUTOBROWSE_JOBS".into(),
            subjects: vec![JOBS.into()],
            retention: RetentionPolicy::WorkQueue,
            max_age: KEPT_FOR,
            ..Default::default()
        };
        let consumer = pull::Config {
            durable_name: Some("workers".into()),
            ack_wait: ACK_WAIT,
            max_ack_pending: 100_000,
            max_waiting: 10_000,
            ..Default::default()
        };
        let jobs = jetstream.get_or_create_stream(stream).await?.get_or_create_consumer("workers", consumer).await?;
        // The bucket is made as a stream: the client's own call for it fails on servers before 2.10, such as Debian's.
        let bucket = stream::Config {
            name: format!("KV_{STATE}"),
            subjects: vec![format!("$KV.{STATE}.>")],
            max_messages_per_subject: 1,
            max_age: KEPT_FOR,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            deny_delete: true,
            allow_direct: true,
            ..Default::default()
        };
        jetstream.get_or_create_stream(bucket).await?;
        let state = jetstream.get_key_value(STATE).await?;
        let files = match jetstream.get_object_store("AUTOBROWSE_FILES").await {
            Ok(files) => files,
            Err(_) => {
                jetstream
                    .create_object_store(object_store::Config {
                        bucket: "AUTOBROWSE_FILES".into(),
                        max_age: KEPT_FOR,
                        ..Default::default()
                    })
                    .await?
            }
        };
        Ok(Self { client, jetstream, jobs, state, files })
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(patiently("read a key", || self.state.get(key)).await?.map(Vec::from))
    }

    /// Sets a key that has no value yet, and returns whether it now has this one.
    pub(crate) async fn set_once(&self, key: &str, value: &[u8]) -> Result<bool> {
        let create = async || match self.state.create(key, value.to_vec().into()).await {
            Err(error) if error.kind() == CreateErrorKind::AlreadyExists => Ok(false),
            created => created.map(|_| true),
        };
        // The reply to an earlier try may have been lost.
        Ok(patiently("set a key", create).await? || self.get(key).await?.is_some_and(|stored| stored == value))
    }

    pub(crate) async fn upload(&self, name: &str, bytes: &[u8]) -> Result<()> {
        patiently("store files", async || self.files.put(name, &mut &*bytes).await).await.map(drop)
    }

    pub(crate) async fn download(&self, name: &str) -> Result<Vec<u8>> {
        let read = async || {
            let mut bytes = Vec::new();
            self.files.get(name).await?.read_to_end(&mut bytes).await?;
            Ok::<_, async_nats::Error>(bytes)
        };
        patiently("fetch files", read).await
    }
}
