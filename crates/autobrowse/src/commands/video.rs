//! `runs video`: stored frames, through ffmpeg.

use std::{path::Path, process::Command};

use autobrowse_workspace::{At, RunFolder};
use serde_json::json;

use crate::{
    answer::Answer,
    error::{Error, Result},
};

/// A frame stays for as long as it did in the run, within these bounds in seconds.
const FRAME_SECONDS: (f64, f64) = (0.2, 2.0);

pub fn export(run: &RunFolder, out: &Path, redactions: &[[u32; 4]]) -> Result<Answer> {
    let encoding = match out.extension().and_then(|end| end.to_str()).map(str::to_lowercase).as_deref() {
        Some("gif") => "fps=10,scale=960:-1:flags=lanczos,split[a][b];[a]palettegen[p];[b][p]paletteuse",
        Some("mp4") => "fps=25,pad=ceil(iw/2)*2:ceil(ih/2)*2,format=yuv420p",
        _ => return Err(Error::Usage("--out must end in .gif or .mp4".into())),
    };
    let folder = run.dir.join("frames");
    let names = std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut times: Vec<u64> = names.filter_map(|name| name.to_str()?.strip_suffix(".jpg")?.parse().ok()).collect();
    times.sort_unstable();
    let last = *times.last().ok_or_else(|| Error::NoFrames(run.name()))?;
    let entry = |(time, next): (&u64, &u64)| {
        format!(
            "file {time:08}.jpg\nduration {}\n",
            ((next - time) as f64 / 1000.0).clamp(FRAME_SECONDS.0, FRAME_SECONDS.1)
        )
    };
    // ffmpeg honours the last duration only if its file is named again.
    let list = times.iter().zip(times[1..].iter().chain([&u64::MAX])).map(entry).collect::<String>()
        + &format!("file {last:08}.jpg\n");
    let mut playlist = tempfile::Builder::new().suffix(".txt").tempfile_in(&folder).at(&folder)?;
    std::io::Write::write_all(&mut playlist, list.as_bytes()).at(&folder)?;
    let boxes: String = redactions
        .iter()
        .map(|[x, y, width, height]| format!("drawbox={x}:{y}:{width}:{height}:black:fill,"))
        .collect();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .args(["-nostdin", "-v", "error", "-y", "-f", "concat", "-i"])
        .arg(playlist.path())
        .arg("-filter_complex")
        .arg(boxes + encoding);
    let ended = ffmpeg
        .arg(std::path::absolute(out).at(out)?)
        .output()
        .map_err(|error| Error::Ffmpeg(format!("could not be run ({error}). Install it, and try again")))?;
    if !ended.status.success() {
        return Err(Error::Ffmpeg(format!("failed: {}", String::from_utf8_lossy(&ended.stderr).trim())));
    }
    Ok(Answer::new(format!("Wrote {}", out.display()), json!({ "out": out, "frames": times.len() })))
}
