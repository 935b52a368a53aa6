//! An OpenAI-compatible chat endpoint on loopback that answers as the test says.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinHandle,
};

#[derive(Clone)]
pub enum Reply {
    /// A completion with this text.
    Says(String),
    /// A status line with any headers, and a body.
    Raw(&'static str, String),
    /// Nothing, until another reply is set.
    Stalls,
    /// The first for one call, and the second from then on.
    Once(Box<Reply>, Box<Reply>),
}

impl Reply {
    pub fn allows() -> Self {
        Self::Says(json!({"allowed": true}).to_string())
    }
}

/// One call that was made.
#[derive(Clone)]
pub struct Question {
    pub head: String,
    pub body: Value,
}

impl Question {
    /// What was passed as data.
    pub fn data(&self) -> Value {
        serde_json::from_str(self.body["messages"][1]["content"].as_str().unwrap()).unwrap()
    }
}

pub struct ChatEndpoint {
    pub url: String,
    pub on_code: watch::Sender<Reply>,
    pub on_output: watch::Sender<Reply>,
    questions: Arc<Mutex<Vec<Question>>>,
    accepting: JoinHandle<()>,
}

impl ChatEndpoint {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let replies = [watch::Sender::new(Reply::allows()), watch::Sender::new(Reply::allows())];
        let ([on_code, on_output], questions) = (replies.clone(), Arc::<Mutex<Vec<Question>>>::default());
        let heard = questions.clone();
        let accepting = tokio::spawn(async move {
            loop {
                tokio::spawn(answer(listener.accept().await.unwrap().0, replies.clone(), heard.clone()));
            }
        });
        Self { url, on_code, on_output, questions, accepting }
    }

    pub fn questions(&self) -> Vec<Question> {
        self.questions.lock().unwrap().clone()
    }

    /// Closes the port.
    pub async fn go_down(self) {
        self.accepting.abort();
        let _ = self.accepting.await;
    }
}

async fn answer(connection: TcpStream, replies: [watch::Sender<Reply>; 2], heard: Arc<Mutex<Vec<Question>>>) {
    let (mut connection, mut head) = (BufReader::new(connection), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(connection.read_line(&mut head).await.unwrap(), 0);
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    connection.read_exact(&mut body).await.unwrap();
    let question = Question { head, body: serde_json::from_slice(&body).unwrap() };
    let script = &replies[usize::from(question.data().get("output").is_some())];
    heard.lock().unwrap().push(question);

    let mut reply = script.subscribe().wait_for(|reply| !matches!(reply, Reply::Stalls)).await.unwrap().clone();
    if let Reply::Once(first, then) = reply {
        script.send_replace(*then);
        reply = *first;
    }
    let (status, body) = match reply {
        Reply::Says(text) => ("200 OK", json!({"choices": [{"message": {"content": text}}]}).to_string()),
        Reply::Raw(status, body) => (status, body),
        Reply::Stalls | Reply::Once(..) => unreachable!(),
    };
    let response = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    // The caller may have given up.
    let _ = connection.write_all(response.as_bytes()).await;
}
