//! The way by which what an execution does, other than writing output, becomes an event.

use coilpen_proto::{
    internal::event::Event as Kind,
    v1::{Destination, ProgressEvent},
};

use crate::{events::Events, masking::Masker};

#[derive(Clone)]
pub(crate) struct Notes {
    pub events: Events,
    pub masker: Masker,
}

impl Notes {
    pub fn progress(&self, progress: ProgressEvent) {
        self.push(Kind::Progress(progress));
    }

    pub fn destination(&self, destination: Destination) {
        self.push(Kind::Destination(destination));
    }

    pub fn push(&self, mut event: Kind) {
        self.masker.event(&mut event);
        self.events.push(event);
    }
}
