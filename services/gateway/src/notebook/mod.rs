//! A session as an nbformat 4.5 notebook. It holds the ids of the cells, and the outputs of one cell at a time.

mod history;

use std::sync::Arc;

use bytes::Bytes;
use coilpen_proto::notebook::{self, Lines, METADATA_KEY, Numbered, Output};
use coilpen_store::StoreError;
use futures_util::{StreamExt, stream::BoxStream};
use serde_json::json;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use self::history::{Cell, History};
use crate::{error::CallError, offload::offload, pipeline::Pipeline, sessions::Session};

const PIECE_BYTES: usize = 1 << 20;

/// A session as an .ipynb file, in pieces that each fit in a message.
pub(crate) fn export(pipeline: Arc<Pipeline>, session: Session) -> BoxStream<'static, Result<Bytes, CallError>> {
    // A task does the reading. A stream that its client had stopped polling could be left holding a connection.
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let pieces = Pieces(sender);
        tokio::select! {
            () = pieces.0.closed() => {}
            written = pieces.notebook(&pipeline, &session) => {
                if let Err(error) = written {
                    let _ = pieces.0.send(Err(error.into())).await;
                }
            }
        }
    });
    ReceiverStream::new(receiver).boxed()
}

struct Pieces(mpsc::Sender<Result<Bytes, CallError>>);

impl Pieces {
    async fn notebook(&self, pipeline: &Pipeline, session: &Session) -> Result<(), StoreError> {
        let (history, mut separator) = (History::of(pipeline, session).await?, "");
        self.send("{\"cells\": [").await;
        for index in 0..history.len() {
            if let Some(cell) = history.cell(index).await? {
                self.send(std::mem::replace(&mut separator, ",")).await;
                self.cell(&history, cell).await?;
            }
        }
        let metadata = json!({
            METADATA_KEY: {"session_id": session.row.id.as_str(), "environment": session.terms.environment},
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"},
        });
        self.send(format!("\n], \"metadata\": {metadata}, \"nbformat\": 4, \"nbformat_minor\": 5}}\n")).await;
        Ok(())
    }

    async fn cell(&self, history: &History<'_>, cell: Cell) -> Result<(), StoreError> {
        let Cell { index, code, execution, outputs } = cell;
        let (count, mut marks) = (notebook::execution_count(&execution), notebook::marks(&execution));
        marks.insert("execution_id", execution.id.as_str().into());
        let (number, id, metadata) = (json!(count), json!(execution.id), json!({METADATA_KEY: marks}));
        self.send(format!(
            "\n {{\"cell_type\": \"code\", \"execution_count\": {number}, \"id\": {id}, \"metadata\": {metadata}, \
             \"source\": "
        ))
        .await;
        let source = offload(code.len(), move || serde_json::to_vec(&Lines(String::from_utf8_lossy(&code))));
        self.send(source.await.map_err(unwritable)?).await;
        self.send(", \"outputs\": [").await;
        for (place, mut output) in outputs.list.into_iter().enumerate() {
            let bytes = match &mut output {
                Output::Text(_, text) => text.len(),
                Output::Error(error) => error.traceback.len(),
                Output::Display(display) => {
                    history.complete(index, display).await?;
                    display.parts.iter().map(|part| part.data.len()).sum()
                }
            };
            let mut text = if place == 0 { b"\n  ".to_vec() } else { b",\n  ".to_vec() };
            let write = move || serde_json::to_writer(&mut text, &Numbered(&output, count)).map(|()| text);
            self.send(offload(bytes, write).await.map_err(unwritable)?).await;
        }
        self.send("]}").await;
        Ok(())
    }

    async fn send(&self, bytes: impl Into<Bytes>) {
        let mut bytes = bytes.into();
        while !bytes.is_empty() {
            // The task ends by itself if nobody receives.
            let _ = self.0.send(Ok(bytes.split_to(bytes.len().min(PIECE_BYTES)))).await;
        }
    }
}

fn unwritable(error: serde_json::Error) -> StoreError {
    StoreError::Unreadable(format!("a cell that has no JSON form: {error}"))
}
