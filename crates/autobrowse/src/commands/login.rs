//! `login`: a person signs in, and the result is kept as a profile.

use std::time::Duration;

use autobrowse_browser::{CloudProfile, Options, Session, StorageState};
use autobrowse_core::{command::Command, policy::web_url};
use autobrowse_harness::{HarnessError, Observer, Rig};
use serde_json::json;

use super::attended;
use crate::{
    answer::Answer,
    cli::Using,
    error::{Error, Result},
    settings::Settings,
};

/// The state is read this often, since closing the window takes it away.
const POLL: Duration = Duration::from_millis(500);

pub async fn login(settings: &Settings, address: &str, using: Using) -> Result<Answer> {
    let name =
        using.profile.clone().ok_or_else(|| Error::Usage("name the profile to save, with --profile NAME".into()))?;
    let url = web_url(address).ok_or_else(|| autobrowse_core::command::ParseError::Url(address.into()))?;
    let (rig, terminal) = attended(settings, &Using { headed: true, ..using })?;
    if !rig.browsers.is_launched() && rig.browsers.cloud().is_none() {
        return Err(Error::Usage(
            "a browser that is already running has its own sign-ins: use --attach or --cdp with no profile".into(),
        ));
    }
    let key = rig.profile_key(&name);
    let lock = rig.profiles.lock(&key)?;
    let mut options = Options {
        downloads: autobrowse_browser::Downloads(settings.folder.clone()),
        ..rig.options_with_profile(None, true)?
    };
    if let Some(cloud) = rig.browsers.cloud() {
        let id = match options.cloud_profile {
            Some(existing) => existing.id,
            None => cloud.create_profile().await?,
        };
        rig.profiles.write(&key, &id, &lock)?;
        options.cloud_profile = Some(CloudProfile { id, saves: true });
    }
    let mut session = rig.browsers.session(options).await?;
    let opened = session.execute(&Command::Open(url.into())).await;
    opened.error.iter().for_each(|error| terminal.say(&format!("warning: {error}")));
    let place = session.live_view().await.map_or("in the window".into(), |url| format!("at {url}"));
    terminal.say(&format!("Sign in {place}. Then press Enter here, or close it."));
    let state = signed_in_state(&rig, &*terminal, &mut session).await;
    session.close().await;
    let state = state?;
    if rig.browsers.is_launched() {
        rig.profiles.write(&key, &state, &lock)?;
    }
    let text = format!(
        "Saved the profile {name}, with {}. Use it with --profile {name}.",
        autobrowse_core::text::count(state.cookies.len(), "cookie")
    );
    Ok(Answer::new(text, json!({ "profile": name, "cookies": state.cookies.len() })))
}

async fn signed_in_state(rig: &Rig, person: &dyn Observer, session: &mut Session) -> Result<StorageState> {
    let mut state = StorageState::default();
    let mut done = person.person_is_done();
    loop {
        let is_done = tokio::select! {
            () = &mut done => true,
            () = tokio::time::sleep(POLL) => !session.has_tabs(),
            () = rig.cancel.cancelled() => return Err(HarnessError::Cancelled.into()),
        };
        if let Ok(now) = session.storage().await {
            state.origins.extend(now.origins);
            state.cookies = now.cookies;
        }
        if is_done {
            return Ok(state);
        }
    }
}
