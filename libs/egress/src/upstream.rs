//! The operator's own proxy, which connections go through.

use std::{fmt, io, net::IpAddr, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderValue;
use percent_encoding::percent_decode_str;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use url::Url;

use crate::{Host, Pattern, resolver::resolve, route::race};

const LONGEST_ANSWER_BYTES: usize = 16 << 10;

/// An HTTP proxy, parsed from `http://USER:PASSWORD@HOST:PORT`. Neither `Debug` nor `Display` shows the login.
#[derive(Clone, Debug)]
pub struct Upstream {
    host: Host,
    port: u16,
    pub(crate) authorization: Option<HeaderValue>,
    /// The destinations that are dialled directly.
    pub bypass: Vec<Pattern>,
    /// Whether it is given names in place of approved addresses. Which address it then dials is not checked.
    pub resolves_names: bool,
}

impl Upstream {
    pub(crate) fn is_bypassed(&self, host: &Host, addresses: &[IpAddr]) -> bool {
        self.bypass.iter().any(|it| it.matches(host) || addresses.iter().any(|&address| it.covers(address)))
    }

    pub(crate) async fn connect(&self) -> io::Result<TcpStream> {
        let connect = async { race(&resolve(&self.host).await.map_err(io::Error::other)?, self.port).await };
        connect.await.map_err(|error| {
            // Tenants read the error, and have no need of the proxy's name.
            tracing::warn!(upstream = %self, %error, "the upstream proxy cannot be reached");
            io::Error::new(error.kind(), "the upstream proxy cannot be reached")
        })
    }

    pub(crate) async fn tunnel(&self, host: &Host, port: u16) -> io::Result<TcpStream> {
        let (mut stream, target) = (self.connect().await?, host.with_port(port));
        let login = self.authorization.as_ref().and_then(|value| value.to_str().ok());
        let login = login.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
        stream.write_all(format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes()).await?;

        // A byte at a time, since what follows the head belongs to the tunnel.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
            match stream.read_u8().await {
                Ok(byte) if head.len() < LONGEST_ANSWER_BYTES => head.push(byte),
                _ => return Err(io::Error::other("the upstream proxy gave no HTTP answer")),
            }
        }
        match String::from_utf8_lossy(&head).split_whitespace().nth(1).and_then(|status| status.parse().ok()) {
            Some(200..=299) => Ok(stream),
            status => Err(declined(status.unwrap_or_default())),
        }
    }
}

pub(crate) fn declined(status: u16) -> io::Error {
    let advice = if status == 407 { "; the operator should check its login" } else { "" };
    io::Error::other(format!("the upstream proxy answered {status}{advice}"))
}

impl FromStr for Upstream {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "the upstream proxy must be written as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT";
        let url =
            Url::parse(text).ok().filter(|url| url.scheme() == "http" && url.path() == "/").ok_or_else(malformed)?;
        let host = url.host_str().and_then(|host| host.parse().ok()).ok_or_else(malformed)?;
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let basic = format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login))));
        let mut authorization = HeaderValue::try_from(basic).map_err(|_| malformed())?;
        authorization.set_sensitive(true);
        let (port, authorization) = (url.port().unwrap_or(80), (login != ":").then_some(authorization));
        Ok(Self { host, port, authorization, bypass: Vec::new(), resolves_names: false })
    }
}

impl fmt::Display for Upstream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "http://{}", self.host.with_port(self.port))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_decoded_and_never_shown() {
        let upstream: Upstream = "http://egress:p%40ss@proxy.example:3128".parse().unwrap();
        let encoded = BASE64_STANDARD.encode("egress:p@ss");
        assert_eq!(upstream.authorization.as_ref().unwrap(), &format!("Basic {encoded}"));
        assert_eq!(upstream.to_string(), "http://proxy.example:3128");
        assert!(!format!("{upstream:?}").contains(&encoded));
        assert!(!"socks5://egress:hush@proxy.example".parse::<Upstream>().unwrap_err().contains("hush"));
    }
}
