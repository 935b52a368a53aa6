//! Shows how a build is going, on standard error.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::say;

const TICK: Duration = Duration::from_millis(100);

/// On a terminal it is one line, which is redrawn and is cleared at the end. Elsewhere each step gets a line.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn start() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_finish(ProgressFinish::AndClear);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(TICK);
        }
        Self(spinner)
    }

    pub fn show(&self, line: String) {
        // A package that is built from source chooses some of this text, and must not get to drive the terminal.
        let line = line.replace(char::is_control, " ");
        if self.0.is_hidden() { say(line) } else { self.0.set_message(line) }
    }
}
