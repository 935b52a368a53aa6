//! A TCP relay whose connections a test can cut.

use std::sync::{Arc, Mutex};

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

pub struct Relay {
    pub address: String,
    connections: Arc<Mutex<JoinSet<()>>>,
}

impl Relay {
    pub async fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Self { address: listener.local_addr().unwrap().to_string(), connections: Arc::default() };
        let (server, connections) = (server.to_owned(), relay.connections.clone());
        tokio::spawn(async move {
            while let Ok((mut near, _)) = listener.accept().await {
                let mut far = TcpStream::connect(&server).await.unwrap();
                connections.lock().unwrap().spawn(async move { drop(copy_bidirectional(&mut near, &mut far).await) });
            }
        });
        relay
    }

    /// Breaks every open connection. New ones still get through.
    pub async fn cut(&self) {
        let mut connections = std::mem::take(&mut *self.connections.lock().unwrap());
        assert!(!connections.is_empty());
        connections.shutdown().await;
    }
}
