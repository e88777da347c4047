//! Banners that lie over a target, and that certification never met.
//!
//! Markup tells a button from a submit or a link, but not "Close" from "I agree". So a button is pressed only if
//! something says that it declines or closes. A miss leaves the banner in the way, and the run stops.

use std::sync::LazyLock;

use autobrowse_core::{
    command::{Command, Press},
    element::Element,
    policy::web_url,
    target::Target,
    text::{fold, pattern},
};
use regex::Regex;

use super::Player;

/// Whole names, a language on each line.
const DISMISSALS: [&str; 10] = [
    r"(reject|decline|refuse)( \S+){0,2}|(only )?(essential|necessary)( cookies)?( only)?|close|dismiss|skip|no,? thanks?( you)?|not now|(maybe|remind me) later|got it|(continue|go|back) to (the )?(web)?site",
    r"(\S+ ){0,2}ablehnen|nur (notwendige|erforderliche|essenzielle)( cookies)?|schlie(ß|ss)en|ausblenden|überspringen|nein,? danke|jetzt nicht|nicht jetzt|(vielleicht )?später|verstanden|(weiter|zurück) zur (web)?s(e)?ite",
    "(tout )?refuser|continuer sans accepter|fermer|ignorer|non,? merci|pas maintenant|plus tard|j'ai compris",
    "rechazar( todo| todas)?|cerrar|omitir|no,? gracias|ahora no|más tarde|entendido",
    "rifiuta( tutto| tutti)?|chiudi|no,? grazie|non ora|più tardi|ho capito",
    "(rejeitar|recusar)( tudo| todos)?|fechar|não,? obrigad[oa]|agora não|mais tarde|entendi",
    "(alles )?weigeren|sluiten|nee,? bedankt|niet nu",
    "отклонить( все)?|закрыть|нет,? спасибо|не сейчас|позже|понятно",
    ".{0,10}拒否(する)?|(必須|必要な)(クッキー|cookie)?のみ|閉じる|とじる|非表示(にする)?|スキップ|(いいえ、?)?結構です|今はしない|(また)?(後|あと)で|(わ|分)かりました|サイト[にへ](進む|戻る)",
    "(全部)?拒[绝絕]|关闭|關閉|跳[过過]|以后再说|知道了|(모두 )?거부|닫기|나중에",
];

/// Why a button is taken to do nothing but close its banner, the surest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Cross,
    Words,
    /// Its id, or the like, says that it declines. These are English on pages of any language.
    Markup,
    /// It is an icon with no name, and the only one.
    Icon,
}

fn sign_of(button: &Element, all: &[Element]) -> Option<Sign> {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("^({})[.!。！]?$", DISMISSALS.join("|"))));
    static DECLINES: LazyLock<Regex> = LazyLock::new(|| pattern("(?i)reject|decline|deny|refuse"));
    let mut identifiers = ["id", "testid", "value"].into_iter().filter_map(|name| button.trait_of(name));
    let is_only_icon = || all.iter().filter(|other| other.name.is_empty()).count() == 1;
    match fold(&button.name).as_str() {
        "×" | "✕" | "✖" | "✗" | "╳" | "⨯" | "x" => Some(Sign::Cross),
        name if WORDS.is_match(name) => Some(Sign::Words),
        _ if submits(button) || button.role == "link" => None,
        _ if identifiers.any(|identifier| DECLINES.is_match(identifier)) => Some(Sign::Markup),
        "" if button.role == "button" && is_only_icon() => Some(Sign::Icon),
        _ => None,
    }
}

fn submits(button: &Element) -> bool {
    button.trait_of("form").is_some() && matches!(button.trait_of("type"), Some("submit" | "image"))
}

impl Player<'_> {
    /// Closes a banner that is in the way, if one of its buttons plainly does only that. None that agrees is pressed.
    pub(super) async fn dismiss_what_covers(&mut self, target: &Target) -> bool {
        let buttons = self.session.buttons_over(target).await;
        let here = web_url(&self.session.url());
        let leads_away = |button: &Element| {
            let path = button.trait_of("href").filter(|path| path.starts_with('/'));
            path.is_some_and(|path| here.as_ref().is_none_or(|here| here.path() != path))
        };
        let signed = buttons.iter().filter_map(|button| Some((sign_of(button, &buttons)?, button)));
        let best = signed.map(|(sign, button)| (submits(button) || leads_away(button), sign, button.reference)).min();
        let Some((.., reference)) = best else { return false };
        self.session.set_dropping_writes(true);
        let clicked = self.execute(&Command::Click(Target::reference(reference), Press::default())).await;
        self.session.set_dropping_writes(false);
        clicked.is_ok()
    }
}
