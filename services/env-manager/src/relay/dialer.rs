//! Every request that the relay makes for one index, to the index itself or to wherever it points.

use std::error::Error as _;

use http::{HeaderMap, Method, header::LOCATION};
use percent_encoding::percent_decode_str;
use reqwest::{Client, Response};
use url::{Origin, Url};

use super::{
    Trouble,
    gate::{Gate, Passage},
};

const MOST_REDIRECTS: usize = 10;

#[derive(Clone)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl Login {
    /// Moves the credentials out of a URL.
    pub fn take_from(url: &mut Url) -> Option<Self> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = Self { username: decode(url.username()), password: decode(url.password().unwrap_or_default()) };
        url.set_username("").and(url.set_password(None)).ok()?;
        (!login.username.is_empty() || !login.password.is_empty()).then_some(login)
    }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "https" | "http")
}

pub enum Way {
    /// The operator's index may lead anywhere. Only its own origin gets the first client.
    Trusted {
        own: Client,
        other: Client,
    },
    Checked(Box<Gate>),
}

pub struct Dialer {
    /// What a tenant is told that it is.
    pub title: &'static str,
    /// The only one that gets `login`.
    pub origin: Origin,
    pub login: Option<Login>,
    pub way: Way,
}

impl Dialer {
    /// Follows redirects itself, so that each hop is dialled like the first.
    pub async fn fetch(&self, method: &Method, mut url: Url, headers: &HeaderMap) -> Result<Response, Trouble> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.dial(method, &url, headers).await?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(Trouble::lasting(format!("{} redirects too many times", self.title)))
    }

    /// The one place where a connection is made, and so where a destination is judged.
    async fn dial(&self, method: &Method, url: &Url, headers: &HeaderMap) -> Result<Response, Trouble> {
        if !is_web(url) {
            return Err(Trouble::lasting(format!("{} points to a place that is not on the web", self.title)));
        }
        let is_own = url.origin() == self.origin;
        let passage = match &self.way {
            Way::Trusted { own, other } => Passage::from(if is_own { own.clone() } else { other.clone() }),
            Way::Checked(gate) => gate.pass(url, is_own).await?,
        };
        let mut request = passage.client.request(method.clone(), url.clone()).headers(headers.clone());
        if let Some(Login { username, password }) = self.login.as_ref().filter(|_| is_own) {
            request = request.basic_auth(username, Some(password));
        }
        let request = request.build().map_err(|error| self.unreachable(error))?;
        match passage.upstream {
            None => passage.client.execute(request).await.map_err(|error| self.unreachable(error)),
            Some(upstream) => {
                let sent = upstream.send(request).await;
                sent.map_err(|error| Trouble::passing(format!("cannot reach {}: {error}", self.title)))
            }
        }
    }

    pub fn unreachable(&self, error: reqwest::Error) -> Trouble {
        let error = error.without_url();
        let root = std::iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error);
        Trouble::passing(format!("cannot reach {}: {root}", self.title))
    }

    /// The response, if it has what was asked for.
    pub fn expect_success(&self, response: Response) -> Result<Response, Trouble> {
        let (title, status) = (self.title, response.status());
        match status.as_u16() {
            200..=299 => Ok(response),
            401 | 403 => Err(Trouble::lasting(format!("{title} answered {status}; check its credentials"))),
            408 | 429 | 500.. => Err(Trouble::passing(format!("{title} answered {status}"))),
            _ => Err(Trouble::lasting(format!("{title} answered {status}"))),
        }
    }
}
