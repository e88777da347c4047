//! Giving files to a page.

use std::path::{Path, PathBuf};

use autobrowse_core::{command::Press, target::Target};
use chromiumoxide::cdp::browser_protocol::{
    dom::{BackendNodeId, SetFileInputFilesParams},
    page::SetInterceptFileChooserDialogParams,
};
use serde_json::json;

use crate::{
    cdp::text,
    error::{CommandError, Result},
    resolve::{Handle, Need},
    session::Session,
    watch::Disk,
    world::{by_value, function_in, result_of},
};

const CHOOSER_LIMIT_MS: u64 = 2000;

impl Session {
    pub(super) async fn upload(&mut self, target: &Target, files: &[String]) -> Result<()> {
        // A name with spaces is often typed without quotes.
        let paths = match self.uploadable(&files.join(" ")) {
            Ok(path) => vec![path],
            Err(_) => files.iter().map(|file| self.uploadable(file)).collect::<Result<_>>()?,
        };
        let names = paths
            .iter()
            .filter_map(|path| path.file_name())
            .map(|name| name.to_string_lossy())
            .collect::<Vec<_>>()
            .join(", ");
        if self.browser.disk() == Disk::Remote {
            return Err(CommandError::Upload {
                file: names,
                cause: "the browser runs on another machine; use a local browser for uploads".into(),
            });
        }
        let handle = self.take(target, Need { may_be_hidden: true, ..Need::field("input[type=file]") }).await?;
        let mut set = SetFileInputFilesParams::new(paths.iter().map(|path| path.display().to_string()).collect());
        let mut session = handle.world.context.session.clone();
        if self.on(&handle, "takesFiles", json!([paths.len()])).await? {
            let element = function_in(&handle.world.context, "elementOf", vec![by_value(json!(handle.reference))]);
            set.object_id =
                Some(text(&result_of(self.cdp().call(&session, element)).await?, "objectId").to_owned().into());
        } else {
            let (owner, node) = self.open_chooser(&handle, &names).await?;
            (session, set.backend_node_id) = (owner, Some(BackendNodeId::new(node)));
        }
        self.begin_effects();
        self.outcome.output = format!("Gave {names} to {handle}.");
        self.cdp().call(&session, set).await?;
        Ok(())
    }

    async fn open_chooser(&mut self, handle: &Handle, names: &str) -> Result<(String, i64)> {
        let session = handle.world.context.session.clone();
        self.watch.state().file_chooser = None;
        self.cdp().call(&session, SetInterceptFileChooserDialogParams::new(true)).await?;
        let clicked = self.click_element(handle, &Press::default(), "").await;
        let wait = if clicked.is_ok() { CHOOSER_LIMIT_MS } else { 0 };
        let chooser = self.watch.within(wait, |state| state.file_chooser.take()).await;
        self.cdp().send(&session, SetInterceptFileChooserDialogParams::new(false));
        clicked?;
        chooser.ok_or_else(|| CommandError::Upload {
            file: names.into(),
            cause: format!("{handle} was clicked, but asked for no file"),
        })
    }

    /// The file's real path, if it exists and lies where this session may read.
    fn uploadable(&self, file: &str) -> Result<PathBuf> {
        let refused = |cause: &str| CommandError::Upload { file: file.into(), cause: cause.into() };
        let places = self.options.uploads.iter().chain([&self.options.downloads.0]);
        let is_named = |place: &&PathBuf| place.ends_with(file);
        // Both `a.txt` and `files/a.txt` name a file in the task's folder.
        let folders = places.clone().map(PathBuf::as_path).chain(places.clone().filter_map(|place| place.parent()));
        let candidates = folders.map(|place| place.join(file)).chain(places.clone().filter(is_named).cloned());
        let found: Vec<_> = candidates
            .chain([Path::new(file).into()])
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| path.is_file())
            .collect();
        let is_allowed = |path: &&PathBuf| {
            !self.options.is_guarded
                || places.clone().filter_map(|place| place.canonicalize().ok()).any(|place| path.starts_with(place))
        };
        match found.iter().find(is_allowed) {
            Some(path) => Ok(path.clone()),
            None if self.options.is_guarded => Err(refused(
                "there is no such file among this run's downloads, its inputs and the task's files/ folder",
            )),
            None => Err(refused("there is no such file")),
        }
    }
}
