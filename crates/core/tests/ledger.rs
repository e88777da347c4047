//! The ledger's status, against a model of a site that knows what it did with each request.

use std::collections::VecDeque;

use autobrowse_core::writes::{Ledger, News, RowStatus, Write};
use fastrand::Rng;

/// One write as the site lived it. Nothing here is derived from the ledger's rules.
#[derive(Debug, Default)]
struct Story {
    write: Write,
    /// How often the site changed its data for it.
    changes: u32,
    /// The site did all that was asked, and meant to say so.
    is_whole: bool,
    /// What the browser has yet to hear, in order.
    news: VecDeque<News>,
    /// How many of those must still arrive before anyone could know the result.
    until_known: usize,
    /// The connection and the site worked as they should.
    is_orderly: bool,
}

fn pick(random: &mut Rng, statuses: &[u16]) -> News {
    News::Answered(statuses[random.usize(..statuses.len())])
}

impl Story {
    fn new(random: &mut Rng) -> Self {
        let is_mutation = random.u8(..4) == 0;
        let write = Write { method: "POST".into(), awaits_body: is_mutation, ..Write::default() };
        let mut story = Self { write, is_orderly: true, ..Self::default() };
        match random.u8(..20) {
            0 => story.write.held = true,
            1 => story.write.stopped = Some("a guard".into()),
            _ => story.send(random, is_mutation),
        }
        story
    }

    fn send(&mut self, random: &mut Rng, is_mutation: bool) {
        while random.u8(..6) == 0 {
            if random.bool() {
                self.news.push_back(pick(random, &[307, 308]));
            } else {
                self.breaks(random, News::Resent);
            }
        }
        match random.u8(..12) {
            0 => self.breaks(random, News::Dropped),
            1 => {
                let failure = pick(random, &[408, 500, 502, 503, 504]);
                self.breaks(random, failure);
            }
            2 => self.news.push_back(pick(random, &[400, 401, 403, 404, 409, 422, 429])),
            3 | 4 if is_mutation => {
                self.news.push_back(News::Answered(200));
                let end = if random.bool() { News::Dropped } else { News::Errors("denied".into()) };
                self.breaks(random, end);
            }
            _ if is_mutation => self.accepts([News::Answered(200), News::Complete]),
            3 => self.news.extend([pick(random, &[200, 422]), News::Returned("Name is missing".into())]),
            4 => {
                self.news.push_back(pick(random, &[302, 303]));
                let error_page = pick(random, &[403, 404, 500]);
                self.breaks(random, error_page);
            }
            5 | 6 => self.accepts([pick(random, &[302, 303]), News::Answered(200)]),
            _ => self.accepts([pick(random, &[200, 201, 204])]),
        }
        self.until_known = self.news.len();
        // What befalls the next page, or the rest of a reply, changes nothing on the site.
        if random.u8(..4) == 0 {
            self.news.push_back(if random.bool() { News::Dropped } else { News::Complete });
        }
    }

    fn accepts(&mut self, news: impl IntoIterator<Item = News>) {
        (self.changes, self.is_whole) = (self.changes + 1, true);
        self.news.extend(news);
    }

    /// The site may or may not have done the work when this went wrong.
    fn breaks(&mut self, random: &mut Rng, news: News) {
        self.changes += u32::from(random.bool());
        self.is_orderly = false;
        self.news.push_back(news);
    }

    fn hear_next(&mut self) {
        self.news.pop_front().into_iter().for_each(|news| self.write.learn(news));
        self.until_known = self.until_known.saturating_sub(1);
    }

    fn is_done_once(&self) -> bool {
        self.changes == 1 && self.is_whole && self.is_orderly
    }
}

/// Writes begin and news arrives in any order, until all is heard or the run is killed.
fn run(random: &mut Rng, mut at_each_moment: impl FnMut(&[Story])) -> (Vec<Story>, bool) {
    let (mut stories, count) = (Vec::<Story>::new(), random.usize(1..5));
    while stories.len() < count || stories.iter().any(|story| !story.news.is_empty()) {
        if random.u8(..40) == 0 {
            return (stories, true);
        }
        match stories.get_mut(random.usize(..count)) {
            Some(story) => story.hear_next(),
            None => stories.push(Story::new(random)),
        }
        at_each_moment(&stories);
    }
    (stories, false)
}

/// By way of its stored form, which is all that outlives a run.
fn status(stories: &[Story], is_shown_done: bool) -> RowStatus {
    let stored = serde_json::to_string(&Ledger(stories.iter().map(|story| story.write.clone()).collect())).unwrap();
    serde_json::from_str::<Ledger>(&stored).unwrap().status(is_shown_done)
}

#[test]
fn failed_is_never_given_once_the_site_may_have_changed() {
    let mut failed = 0;
    for seed in 0..10_000 {
        run(&mut Rng::with_seed(seed), |stories| {
            for _ in [false, true].into_iter().filter(|shown| status(stories, *shown) == RowStatus::Failed) {
                failed += 1;
                let is_harmless = |story: &Story| story.changes == 0 && story.is_orderly;
                assert!(stories.iter().all(is_harmless), "seed {seed}: {stories:#?}");
            }
        });
    }
    assert!(failed > 1000, "{failed}");
}

#[test]
fn ok_is_given_only_when_each_write_was_done_exactly_once() {
    let mut ok = 0;
    for seed in 0..10_000 {
        let (stories, was_killed) = run(&mut Rng::with_seed(seed), |stories| {
            assert_ne!(status(stories, false), RowStatus::Ok, "seed {seed}");
            // A page is shown only once its own reply is read, and so after the news that this reply brings.
            let is_loading =
                |story: &Story| !story.write.awaits_body && story.write.status.is_some() && story.until_known > 0;
            if !stories.iter().any(is_loading) && status(stories, true) == RowStatus::Ok {
                assert!(
                    stories.iter().all(|story| story.is_done_once() && story.until_known == 0),
                    "seed {seed}: {stories:#?}"
                );
            }
        });
        ok += usize::from(!was_killed && status(&stories, true) == RowStatus::Ok);
    }
    assert!(ok > 1000, "{ok}");
}

#[test]
fn a_run_in_which_nothing_broke_leaves_no_doubt() {
    for seed in 0..10_000 {
        let (stories, was_killed) = run(&mut Rng::with_seed(seed), |_| ());
        if was_killed || stories.iter().any(|story| !story.is_orderly) {
            continue;
        }
        let expected = match stories.iter().filter(|story| story.is_done_once()).count() {
            0 => RowStatus::Failed,
            done if done == stories.len() => RowStatus::Ok,
            _ => RowStatus::InDoubt,
        };
        assert_eq!(status(&stories, true), expected, "seed {seed}: {stories:#?}");
    }
}
