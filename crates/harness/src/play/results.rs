//! A batch's two files: its results, and the journal of rows that were about to write.

use std::{
    fs::File,
    io::{BufReader, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use autobrowse_core::{FORMAT_VERSION, skill::Skill, writes::RowStatus};
use autobrowse_workspace::{At, Lock, Log};
use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};

use super::{
    RowResult,
    batch::Tally,
    format::{Earlier, Format},
};
use crate::{
    error::{HarnessError, Result},
    job::Claims,
};

/// One bit for each row, so that memory stays flat.
#[derive(Default)]
pub(super) struct RowSet(Vec<u64>);

impl RowSet {
    fn insert(&mut self, row: u64) {
        let word = (row / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (row % 64);
    }

    fn remove(&mut self, row: u64) {
        self.0.get_mut((row / 64) as usize).into_iter().for_each(|word| *word &= !(1 << (row % 64)));
    }

    pub fn contains(&self, row: u64) -> bool {
        self.0.get((row / 64) as usize).is_some_and(|word| word & (1 << (row % 64)) != 0)
    }
}

/// The journal's first line.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Heading {
    pub version: u32,
    pub batch: String,
    pub skill: String,
    /// A digest of the input file and of the inputs that apply to every row.
    pub inputs: String,
    pub is_queued: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Entry {
    Writing {
        version: u32,
        writing: u64,
    },
    /// The site refused all that the row sent, so it may run again.
    Cleared {
        version: u32,
        cleared: u64,
    },
    Heading(Heading),
}

pub(super) struct Results {
    pub batch: String,
    /// Rows that have their result.
    pub finished: RowSet,
    /// Rows that an earlier process may have written for.
    pub claimed: RowSet,
    pub tally: Tally,
    path: PathBuf,
    file: File,
    format: Format,
    journal: Arc<Log>,
    _lock: Lock,
}

struct RowClaim(Arc<Log>, u64);

impl Claims for RowClaim {
    fn claim(&self) -> BoxFuture<'_, Result<(), String>> {
        let (journal, writing) = (self.0.clone(), self.1);
        let noted = tokio::task::spawn_blocking(move || {
            journal.append(&Entry::Writing { version: FORMAT_VERSION, writing }).and_then(|()| journal.sync())
        });
        async {
            noted
                .await
                .map_err(|error| error.to_string())?
                .map_err(|error| format!("the write could not be journaled: {error}"))
        }
        .boxed()
    }
}

fn journal_of(out: &Path) -> PathBuf {
    out.with_added_extension("journal")
}

impl Results {
    /// Refuses, without changing a file, a batch that cannot begin or go on.
    pub fn check(out: &Path, heading: &Heading, resumes: bool) -> Result<Option<Heading>> {
        let earlier = match Log::read(&journal_of(out))?.next().transpose()? {
            Some(Entry::Heading(earlier)) => Some(earlier),
            _ => None,
        };
        let has_results = out.metadata().is_ok_and(|found| found.len() > 0);
        match earlier {
            // Removing the results is how a person starts anew; a batch that was killed early leaves an empty file.
            _ if !resumes && (has_results || (earlier.is_some() && out.exists())) => {
                Err(HarnessError::OutExists(out.into()))
            }
            _ if !resumes => Ok(None),
            None if has_results => Err(HarnessError::Resume(
                "the journal beside the results is missing, so nothing says which rows have written",
            )),
            Some(earlier) if earlier.inputs != heading.inputs => {
                Err(HarnessError::Resume("the input file or an --input has changed since the batch began"))
            }
            Some(earlier) if earlier.skill != heading.skill => {
                Err(HarnessError::Resume("the batch began with another skill"))
            }
            Some(earlier) if earlier.is_queued != heading.is_queued => {
                Err(HarnessError::Resume("a batch must go on as it began, with --queue or without"))
            }
            earlier => Ok(earlier),
        }
    }

    pub fn open(out: &Path, heading: Heading, earlier: Option<Heading>, skill: &Skill) -> Result<Self> {
        let journal_path = journal_of(out);
        out.parent().map_or(Ok(()), std::fs::create_dir_all).at(out)?;
        let lock = Lock::take(&journal_path, &format!("the batch of {}", out.display()))?;
        let mut claimed = RowSet::default();
        if earlier.is_none() {
            File::create(&journal_path).at(&journal_path)?;
        }
        for entry in Log::read(&journal_path)? {
            match entry? {
                Entry::Writing { writing, .. } => claimed.insert(writing),
                Entry::Cleared { cleared, .. } => claimed.remove(cleared),
                Entry::Heading(_) => {}
            }
        }
        let journal = Log::open(&journal_path)?;
        if earlier.is_none() {
            journal.append(&Entry::Heading(heading.clone())).and_then(|()| journal.sync())?;
        }
        // In format 1, `failed` did not rule out an accepted write.
        let is_failure_safe = earlier.as_ref().is_none_or(|earlier| earlier.version > 1);
        let mut results = Self {
            batch: earlier.unwrap_or(heading).batch,
            finished: RowSet::default(),
            claimed,
            tally: Tally::default(),
            path: out.into(),
            file: File::options().create(true).append(true).open(out).at(out)?,
            format: Format::of(out, skill),
            journal: Arc::new(journal),
            _lock: lock,
        };
        results.take_over(is_failure_safe).at(out)?;
        Ok(results)
    }

    /// Keeps the results that stand. Rows that are known to have changed nothing are taken out, to be tried again.
    fn take_over(&mut self, is_failure_safe: bool) -> std::io::Result<()> {
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut kept = tempfile::NamedTempFile::new_in(folder)?;
        kept.as_file().set_permissions(self.file.metadata()?.permissions())?;
        let mut writer = std::io::BufWriter::new(kept.as_file_mut());
        let earlier = BufReader::new(File::open(&self.path)?);
        let edited = || {
            std::io::Error::other(
                "it is no longer as the batch wrote it, and resuming would lose results. Restore the original",
            )
        };
        writer.write_all(&self.format.header())?;
        let mut lines = self.format.read(earlier).ok_or_else(edited)?.peekable();
        while let Some(read) = lines.next() {
            // Only the last line can have been torn by a kill.
            let Some(Earlier { row, status, wrote, line }) = read else {
                if lines.peek().is_none() && is_torn(&self.path)? { break } else { return Err(edited()) }
            };
            if status != RowStatus::Failed || (!is_failure_safe && (wrote || self.claimed.contains(row))) {
                self.finished.insert(row);
                self.tally.count(status);
                writer.write_all(&line)?;
            } else if self.claimed.contains(row) {
                self.claimed.remove(row);
                self.journal
                    .append(&Entry::Cleared { version: FORMAT_VERSION, cleared: row })
                    .map_err(std::io::Error::other)?;
            }
        }
        self.journal.sync().map_err(std::io::Error::other)?;
        writer.flush()?;
        drop(writer);
        kept.persist(&self.path)?;
        self.file = File::options().append(true).open(&self.path)?;
        Ok(())
    }

    pub fn claims(&self, row: u64) -> Arc<dyn Claims> {
        Arc::new(RowClaim(self.journal.clone(), row))
    }

    /// One write for each row, so that a kill leaves whole lines.
    pub fn add(&mut self, result: &RowResult) -> Result<()> {
        self.tally.count(result.status);
        self.file.write_all(&self.format.line(result)).at(&self.path).map_err(Into::into)
    }
}

fn is_torn(path: &Path) -> std::io::Result<bool> {
    use std::io::{Read, Seek};
    let (mut file, mut last) = (File::open(path)?, [0]);
    file.seek(std::io::SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last))?;
    Ok(last != *b"\n")
}
