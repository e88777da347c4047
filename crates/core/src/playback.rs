//! Answers a program's requests from the record of a run, and compares its writes with that run's.
//!
//! A write divides the record: a read is answered only with what the site said between the same two writes.

use url::Url;

use crate::{
    traffic::{Body, Entry, Part, Traffic},
    writes::{Fields, Write, differences},
};

#[derive(Clone, Debug)]
pub struct Playback {
    entries: Vec<Entry>,
    is_used: Vec<bool>,
    /// Where the entries since the last write begin.
    position: usize,
    has_signed_in: bool,
    /// The open page came from the site, which the run's writes have changed since.
    is_off_route: bool,
    /// A write was stopped that the record can neither prove nor fault.
    pub is_left: bool,
}

/// A request of the program.
pub struct Asked<'a> {
    pub method: &'a str,
    pub url: &'a Url,
    pub fields: &'a Fields,
    pub is_document: bool,
    /// The values that the program has entered.
    pub entered: Vec<&'a str>,
}

impl Playback {
    pub fn new(Traffic { mut entries }: Traffic) -> Self {
        // The form of a sign-in must come from the site, with the cookies and tokens that go with it.
        if let Some(sign_in) = entries.iter().position(|entry| entry.part == Part::SignIn) {
            let form = entries[..sign_in].iter().rposition(|entry| entry.is_document).unwrap_or(0);
            entries[form..sign_in]
                .iter_mut()
                .filter(|entry| entry.looks_like_read())
                .for_each(|entry| (entry.part, entry.status) = (Part::Read, 0));
        }
        Self {
            is_used: vec![false; entries.len()],
            entries,
            position: 0,
            has_signed_in: false,
            is_off_route: false,
            is_left: false,
        }
    }

    /// Notes a sign-in, which goes to the site.
    pub fn sign_in(&mut self) {
        self.has_signed_in = true;
        let before_a_write = self.entries[self.position..].iter().take_while(|entry| entry.part != Part::Write);
        self.position += before_a_write
            .enumerate()
            .filter(|(_, entry)| entry.part == Part::SignIn)
            .last()
            .map_or(0, |(at, _)| at + 1);
    }

    /// Whether the run counted this as a write, whatever the program calls it.
    pub fn knows_as_write(&self, method: &str, url: &Url) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.part == Part::Write && entry.method == method && entry.url == url.as_str())
    }

    /// The reply to a read. With none, the read goes to the site. An error says how it differs from one that may have
    /// written.
    pub fn read(&mut self, asked: &Asked) -> Result<Option<&Entry>, String> {
        let is_current = |at: &usize| match self.entries[*at].part {
            Part::Write => false,
            Part::SignIn => self.has_signed_in,
            Part::Read | Part::RefusedWrite | Part::PossibleWrite => true,
        };
        let has_reply = |entry: &Entry| entry.status != 0 && (entry.body.is_some() || entry.is_redirect());
        let current = (self.position..self.entries.len()).take_while(is_current);
        let is_suspect = |at: &usize| self.entries[*at].part == Part::PossibleWrite;
        let is_usable =
            |at: &usize| is_suspect(at) || (self.entries[*at].part == Part::Read && has_reply(&self.entries[*at]));
        let like: Vec<_> = current.filter(is_usable).filter(|at| self.is_like(*at, asked)).collect();
        let fitting: Vec<_> = like.iter().copied().filter(|at| self.objection(*at, asked).is_none()).collect();
        let chosen = fitting.iter().find(|at| !self.is_used[**at]).or(fitting.last()).copied();
        let suspect = like.into_iter().rfind(is_suspect).filter(|_| chosen.is_none());
        if let Some(difference) = suspect.and_then(|at| self.objection(at, asked)) {
            self.is_left = true;
            return Err(difference);
        }
        if asked.is_document {
            self.is_off_route = chosen.is_none();
        }
        chosen.into_iter().for_each(|at| self.is_used[at] = true);
        Ok(chosen.map(|at| &self.entries[at]))
    }

    /// The reply to a write, or how it differs from the run's.
    pub fn write(&mut self, asked: &Asked) -> Result<&Entry, String> {
        let like: Vec<_> = self.open_writes().filter(|at| self.is_like(*at, asked)).collect();
        let Some(at) = like.iter().copied().find(|at| self.objection(*at, asked).is_none()) else {
            let cause = match (like.first(), self.open_writes().next()) {
                (Some(at), _) => self.objection(*at, asked).unwrap_or_default(),
                (None, Some(next)) => format!("the run made no such write; its next was {}", self.name(next)),
                (None, None) => "the run made no further write".into(),
            };
            self.is_left |= self.is_off_route;
            let route = if self.is_off_route {
                ". The page that sent it is not in the record: keep to the run's route"
            } else {
                ""
            };
            return Err(cause + route);
        };
        self.is_used[at] = true;
        self.position = self.position.max(at + 1);
        Ok(&self.entries[at])
    }

    /// Why a WebSocket message that writes is stopped.
    pub fn socket_write(&mut self) -> String {
        self.is_left = true;
        "a WebSocket message cannot be compared with the record of a run. Give the task a `setup`, or certify with --live".into()
    }

    /// The run's writes that the program has not made.
    pub fn missing(&self) -> Vec<String> {
        self.open_writes().map(|at| self.name(at)).collect()
    }

    fn open_writes(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|at| self.entries[*at].part == Part::Write && !self.is_used[*at])
    }

    fn name(&self, at: usize) -> String {
        Write { method: self.entries[at].method.clone(), url: self.entries[at].url.clone(), ..Write::default() }
            .to_string()
    }

    /// Whether the entry goes to the same place, apart from ids in its path.
    fn is_like(&self, at: usize, asked: &Asked) -> bool {
        let entry = &self.entries[at];
        let has_id = |segment: &str| segment.contains(|c: char| c.is_ascii_digit());
        let is_same_place = |url: Url| {
            let [own, other] = [url.path(), asked.url.path()].map(|path| path.split('/').collect::<Vec<_>>());
            let are_alike = |(a, b): (&&str, &&str)| a == b || (has_id(a) && has_id(b));
            url.origin() == asked.url.origin() && own.len() == other.len() && own.iter().zip(&other).all(are_alike)
        };
        entry.method == asked.method && entry.url.parse().is_ok_and(is_same_place)
    }

    fn objection(&self, at: usize, asked: &Asked) -> Option<String> {
        let entry = &self.entries[at];
        let with_path = |mut fields: Fields, url: Option<&Url>| {
            let segments = url.and_then(Url::path_segments).into_iter().flatten().enumerate();
            fields
                .0
                .extend(segments.map(|(index, segment)| (format!("part {} of the path", index + 1), segment.into())));
            fields
        };
        let recorded = with_path(entry.fields(), entry.url.parse().ok().as_ref());
        let is_given = |value: &str| {
            let is_in_reply = |entry: &Entry| matches!(&entry.body, Some(Body::Text(text)) if text.contains(value));
            // A read with another word in it asks for something else, wherever the word comes from.
            let is_word = entry.looks_like_read() && value.chars().filter(char::is_ascii_digit).count() < 4;
            is_word
                || asked
                    .entered
                    .iter()
                    .any(|entered| entered.len() > 2 && (value.contains(entered) || entered.contains(value)))
                || self.entries.iter().any(is_in_reply)
        };
        let found = differences(&recorded, &with_path(asked.fields.clone(), Some(asked.url)), &is_given);
        (!found.is_empty()).then(|| found.iter().take(8).map(ToString::to_string).collect::<Vec<_>>().join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(part: Part, request: &str, sent: &str, body: &str) -> Entry {
        let (method, path) = request.split_once(' ').unwrap();
        Entry {
            part,
            is_document: true,
            method: method.into(),
            url: format!("http://shop.test{path}"),
            request_body: sent.into(),
            status: 200,
            body: Some(Body::Text(body.into())),
            ..Entry::default()
        }
    }

    fn renaming() -> Playback {
        let entries = vec![
            entry(Part::Read, "GET /login", "", "form"),
            entry(Part::SignIn, "POST /login", "", ""),
            entry(Part::Read, "GET /item/7?_=1767225600123", "", "old"),
            entry(Part::Write, "POST /item/7", "name=new", "saved"),
            entry(Part::Read, "GET /item/7?_=1767225600456", "", "new"),
        ];
        let mut playback = Playback::new(Traffic { entries });
        playback.sign_in();
        playback
    }

    fn ask(playback: &mut Playback, request: &str, sent: &str) -> Result<String, String> {
        let entry = entry(Part::Read, request, sent, "");
        let (url, fields) = (entry.url.parse().unwrap(), entry.fields());
        let asked =
            Asked { method: &entry.method, url: &url, fields: &fields, is_document: true, entered: vec!["other"] };
        let reply = if entry.method == "GET" {
            playback.read(&asked)?.ok_or("the site".to_owned())
        } else {
            playback.write(&asked)
        };
        reply.map(|entry| entry.body.as_ref().unwrap().stored().into())
    }

    #[test]
    fn a_page_is_as_it_was_before_the_write_and_then_as_after() {
        let mut playback = renaming();
        let requests =
            [("GET /item/7?_=1767229999999", ""), ("POST /item/7", "name=new"), ("GET /item/7?_=1767229999999", "")];
        assert_eq!(requests.map(|(request, sent)| ask(&mut playback, request, sent).unwrap()), ["old", "saved", "new"]);
        assert!(playback.missing().is_empty());
    }

    #[test]
    fn the_sign_in_form_comes_from_the_site() {
        let mut playback = Playback::new(Traffic { entries: renaming().entries });
        assert_eq!(ask(&mut playback, "GET /login", ""), Err("the site".into()));
    }

    #[test]
    fn a_write_to_another_record_is_a_difference() {
        let difference = ask(&mut renaming(), "POST /item/8", "name=new").unwrap_err();
        assert_eq!(difference, "`part 2 of the path` is \"8\", and was \"7\" in the run");
    }

    #[test]
    fn another_entered_value_is_a_difference() {
        assert!(ask(&mut renaming(), "POST /item/7", "name=other").unwrap_err().contains("`name` is \"other\""));
    }

    #[test]
    fn a_write_that_was_not_made_is_missing() {
        assert_eq!(renaming().missing(), ["POST /item/7"]);
    }
}
