//! One piece of work that any number of callers follow, and that goes on without them.

use std::{io, thread};

use coilpen_proto::internal::Build;
use tokio::sync::watch;

use crate::Error;

#[derive(Clone, Debug)]
pub enum Step {
    Progress(String),
    Built(Build),
    Failed(String),
}

/// Where the work says what it is doing.
pub struct Progress(watch::Sender<Vec<Step>>);

impl Progress {
    pub fn say(&self, line: impl Into<String>) {
        self.push(Step::Progress(line.into()));
    }

    fn push(&self, step: Step) {
        self.0.send_modify(|steps| steps.push(step));
    }
}

/// A place in a job's steps. A clone goes on from the same place.
#[derive(Clone, Debug)]
pub struct Job {
    steps: watch::Receiver<Vec<Step>>,
    seen: usize,
}

impl Job {
    /// Starts the work on a thread of its own. On the runtime's blocking pool it would hold up a shutdown.
    pub fn start(work: impl FnOnce(&Progress) -> Result<Build, Error> + Send + 'static) -> io::Result<Self> {
        let (sender, steps) = watch::channel(Vec::new());
        thread::Builder::new().name("env-build".to_owned()).spawn(move || {
            let progress = Progress(sender);
            progress.push(work(&progress).map_or_else(|error| Step::Failed(error.to_string()), Step::Built));
        })?;
        Ok(Self { steps, seen: 0 })
    }

    pub fn is_running(&self) -> bool {
        self.steps.has_changed().is_ok() && matches!(self.steps.borrow().last(), None | Some(Step::Progress(_)))
    }

    /// The next step. Call it until one is not `Progress`.
    pub async fn next(&mut self) -> Step {
        let index = self.seen;
        self.seen += 1;
        match self.steps.wait_for(|steps| steps.len() > index).await {
            Ok(steps) => steps[index].clone(),
            Err(_) => Step::Failed("the build's thread panicked; the log has the cause".to_owned()),
        }
    }
}
