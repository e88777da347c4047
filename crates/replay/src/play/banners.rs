//! Banners that lie over a target, and that certification never met.

use std::sync::LazyLock;

use autobrowse_core::{
    command::{Command, Press},
    target::Target,
};
use regex::Regex;

use super::Player;

/// Whether a button of this name does nothing but close a banner. A miss only leaves the banner in the way.
fn is_dismissal(name: &str) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        let cookies = r"(accept|allow|reject|decline|refuse)( all| cookies| all cookies)|(only )?(essential|necessary)( only| cookies( only)?)?";
        Regex::new(&format!(r"(?i)^({cookies}|close|dismiss|skip|no,? thanks?( you)?|not now|(maybe|remind me) later|got it|(continue|go|back) to (the )?(web)?site|[×✕x])[.!]?$"))
            .expect("a valid pattern")
    });
    NAMES.is_match(name.trim())
}

impl Player<'_> {
    /// Closes a banner that is in the way, if one of its buttons plainly does only that.
    pub(super) async fn dismiss_what_covers(&mut self, target: &Target) -> bool {
        let buttons = self.session.buttons_over(target).await.into_iter().filter(|button| is_dismissal(&button.name));
        // Declining is the smaller thing to do in someone's name.
        let agrees = |name: &str| ["accept", "agree", "allow"].iter().any(|word| name.to_lowercase().contains(word));
        let Some(button) = buttons.min_by_key(|button| agrees(&button.name)) else { return false };
        self.session.set_dropping_writes(true);
        let clicked = self.execute(&Command::Click(Target::reference(button.reference), Press::default())).await;
        self.session.set_dropping_writes(false);
        clicked.is_ok()
    }
}
