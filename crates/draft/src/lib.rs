//! Programs from runs, from format 1 skills and from imported skills. Nothing here does I/O.

mod code;
