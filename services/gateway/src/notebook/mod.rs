//! Notebook.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};

use crate::{error::CallError, pipeline::Pipeline, sessions::Session};

/// A session as an .ipynb file, in pieces that each fit in a message.
pub(crate) fn export(_pipeline: Arc<Pipeline>, _session: Session) -> BoxStream<'static, Result<Bytes, CallError>> {
    futures_util::stream::empty().boxed()
}
