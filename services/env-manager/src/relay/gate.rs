//! Checks each place that a tenant's index is at or leads to, and has it audited once.

use std::{cell::RefCell, collections::HashMap, io, rc::Rc, sync::Arc, time::Duration};

use coilpen_egress::{Config, Dialer, HttpClient, Judgement, Ports, Purpose, Refusal, Route, Rule};
use coilpen_proto::internal::NetworkRules;
use http::{HeaderValue, header};
use http_body_util::{BodyExt, Empty};
use hyper::body::Bytes;
use reqwest::{Body, Client, ResponseBuilderExt};
use tokio::{sync::OnceCell, time::timeout};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};
use url::{Origin, Url};

use super::{
    PrivateIndex, Trouble,
    clients::{Clients, USER_AGENT},
};
use crate::{Error, job::Progress};

const MOST_ORIGINS: usize = 100;

/// What a tenant may reach, and who is told of it.
pub struct Reach {
    pub config: Config,
    pub rules: NetworkRules,
    pub progress: Progress,
}

/// How requests get to one origin.
#[derive(Clone)]
pub struct Passage {
    pub client: Client,
    /// Set where `client` may not send them, since it would give the upstream proxy a name and not a checked address.
    pub upstream: Option<ByUpstream>,
}

#[derive(Clone)]
pub struct ByUpstream {
    route: Route,
    tls: Arc<ClientConfig>,
    patience: Duration,
}

#[derive(Default)]
struct Place {
    passage: OnceCell<Passage>,
    /// With `None` for "allowed".
    audited: RefCell<Vec<Option<Rule>>>,
}

pub struct Gate {
    reach: Reach,
    clients: Clients,
    own_tls: ClientConfig,
    other_tls: ClientConfig,
    /// Those past the limit share the key `None`.
    places: RefCell<HashMap<Option<Origin>, Rc<Place>>>,
}

impl From<Client> for Passage {
    fn from(client: Client) -> Self {
        Self { client, upstream: None }
    }
}

impl Gate {
    pub fn new(index: &PrivateIndex, reach: Reach, clients: Clients) -> Result<Self, Error> {
        let (own_tls, other_tls) = (clients.tls(&index.authorities)?, clients.tls(&RootCertStore::empty())?);
        Ok(Self { reach, clients, own_tls, other_tls, places: RefCell::default() })
    }

    /// An origin that passes keeps its addresses for the rest of the build.
    pub async fn pass(&self, url: &Url, is_own: bool) -> Result<Passage, Trouble> {
        let (has_room, place) = {
            let mut places = self.places.borrow_mut();
            let origin = Some(url.origin());
            let has_room = places.len() < MOST_ORIGINS || places.contains_key(&origin);
            (has_room, places.entry(origin.filter(|_| has_room)).or_default().clone())
        };
        let open = async || {
            let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
            let Judgement { destination, route } = if has_room {
                self.judge(host, port, is_own).await
            } else {
                let reason = format!("One build may ask for {MOST_ORIGINS} different destinations.");
                Judgement::refused(Purpose::Index, host, port, Rule::TooManyDestinations.because(reason))
            };
            let verdict = route.as_ref().err().map(|refusal| refusal.rule);
            if !place.audited.borrow().contains(&verdict) {
                place.audited.borrow_mut().push(verdict);
                self.reach.progress.audit(destination);
            }
            let tls = if is_own { &self.own_tls } else { &self.other_tls };
            let passage = self.passage(route.map_err(explain)?, host, tls);
            passage.map_err(|error| Trouble::lasting(error.to_string()))
        };
        place.passage.get_or_try_init(open).await.cloned()
    }

    async fn judge(&self, host: &str, port: u16, is_own: bool) -> Judgement {
        let mut config = self.reach.config.clone();
        // Only the operator can set an index, so its own origin counts as listed. The tenant's lists still bind.
        if is_own {
            config.private_addresses.extend(host.parse());
            config.ports = Ports::only(port);
        }
        let dialer = Dialer::new(&config);
        let dialer = if self.clients.has_proxy() { dialer.behind_other_proxy() } else { dialer };
        dialer.judge(&self.reach.rules, Purpose::Index, host, port).await
    }

    fn passage(&self, route: Route, host: &str, tls: &ClientConfig) -> Result<Passage, Error> {
        let addresses = route.direct_addresses();
        let client = self.clients.pinned(tls.clone(), host, addresses.as_deref().unwrap_or_default())?;
        let upstream = || ByUpstream { route, tls: Arc::new(tls.clone()), patience: self.clients.patience() };
        Ok(Passage { client, upstream: addresses.is_none().then(upstream) })
    }
}

fn explain(refusal: Refusal) -> Trouble {
    match refusal.rule {
        Rule::Unresolved => Trouble::passing(format!("cannot reach the private index: {refusal}")),
        _ => Trouble::refused(format!("the private index leads to a place that is refused: {refusal}")),
    }
}

impl ByUpstream {
    pub async fn send(self, request: reqwest::Request) -> io::Result<reqwest::Response> {
        let mut client = match request.url().scheme() {
            "https" => HttpClient::secure_with(self.tls, &self.route).await?,
            _ => HttpClient::plain(&self.route).await?,
        };
        let url = request.url().clone();
        let mut request = http::Request::try_from(request).map_err(io::Error::other)?.map(|_| Empty::<Bytes>::new());
        request.headers_mut().insert(header::USER_AGENT, HeaderValue::from_static(USER_AGENT));
        let (head, body) = timeout(self.patience, client.send(request)).await??.into_parts();
        let body = Body::wrap(body.map_err(move |error| {
            // The connection lasts for as long as the client does.
            let _ = &client;
            error
        }));
        let mut response =
            http::Response::builder().status(head.status).url(url).body(body).map_err(io::Error::other)?;
        *response.headers_mut() = head.headers;
        Ok(response.into())
    }
}
