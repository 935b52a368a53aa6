//! Decides which source a project comes from, and remembers the files that it has offered.

use std::{cell::RefCell, collections::HashMap};

use pep508_rs::PackageName;
use tokio::sync::Semaphore;
use url::Url;

use super::{
    PrivateIndex, Reach, Trouble,
    clients::Clients,
    dialer::{Dialer, Login, Way},
    gate::Gate,
    page::File,
    source::{Shape, Source},
};
use crate::{Error, digest::Digest, variables::Variables};

/// These two bound the memory that a tenant's index, or a package's build, can make the relay take.
const MOST_PAGES_AT_ONCE: usize = 8;
const MOST_LINK_BYTES: usize = 128 << 20;

/// Their URLs may hold credentials.
#[derive(Default)]
pub struct OperatorsIndexes {
    /// In order of precedence.
    pub simple: Vec<Url>,
    pub flat: Vec<Url>,
}

#[derive(Clone)]
pub struct Link {
    source: usize,
    pub url: Url,
    /// Whether its key changes with its contents, so that uv may keep it for ever.
    pub is_hashed: bool,
}

#[derive(Default)]
struct Links {
    by_key: HashMap<String, Link>,
    bytes: usize,
}

pub struct Catalogue {
    /// The private index if there is one, the operator's indexes, and then the flat lists.
    sources: Vec<Source>,
    has_private: bool,
    links: RefCell<Links>,
    readers: Semaphore,
}

impl Catalogue {
    pub fn new(
        private: Option<(&PrivateIndex, Reach)>,
        operators: OperatorsIndexes,
        variables: &Variables,
    ) -> Result<Self, Error> {
        let clients = Clients::new(variables);
        let source = |title, root: Url, shape, login, way| Source {
            dialer: Dialer { title, origin: root.origin(), login, way },
            root,
            shape,
        };
        let (has_private, mut sources) = (private.is_some(), Vec::new());
        if let Some((index, reach)) = private {
            let way = Way::Checked(Box::new(Gate::new(index, reach, clients.clone())?));
            sources.push(source("the private index", index.url.clone(), Shape::Simple, index.login.clone(), way));
        }
        let (own, other) = (clients.operators()?, clients.anonymous()?);
        for (roots, shape) in [(operators.simple, Shape::Simple), (operators.flat, Shape::Flat)] {
            for mut root in roots {
                let (login, way) =
                    (Login::take_from(&mut root), Way::Trusted { own: own.clone(), other: other.clone() });
                sources.push(source("the server's package index", root, shape, login, way));
            }
        }
        Ok(Self { sources, has_private, links: RefCell::default(), readers: Semaphore::new(MOST_PAGES_AT_ONCE) })
    }

    /// A project's files, with the relay's own URLs.
    ///
    /// A name that the private index knows comes from there alone, and a failure to ask is never taken for a "no". So
    /// nobody can take a private name over by publishing it elsewhere. For other names it is as in uv: the first index
    /// that knows it, and every flat list.
    pub async fn list(&self, project: &PackageName) -> Result<Vec<File>, Trouble> {
        let _reader = self.readers.acquire().await;
        let (mut offered, mut has_index) = (Vec::new(), false);
        for (place, source) in self.sources.iter().enumerate() {
            if has_index && source.shape == Shape::Simple {
                continue;
            }
            let Some(files) = source.files_of(project).await? else { continue };
            offered.extend(files.into_iter().filter_map(|file| self.offer(place, file)));
            if self.links.borrow().bytes > MOST_LINK_BYTES {
                self.links.take();
                return Err(Trouble::lasting(format!("{} lists too many files", source.dialer.title)));
            }
            if self.has_private && place == 0 {
                break;
            }
            has_index = true;
        }
        Ok(offered)
    }

    fn offer(&self, source: usize, mut file: File) -> Option<File> {
        let mut url = Url::parse(&file.url).ok()?;
        url.set_fragment(None);
        // Given a weak hash uv would lock that one. Given none, it works one out.
        file.hashes.retain(|algorithm, _| algorithm == "sha256");
        let hash = file.hashes.values().next();
        // By its hash where possible, since a signed URL differs each time and would defeat uv's cache.
        let key =
            Digest::of([self.sources[source].root.as_str(), &file.filename, hash.unwrap_or(&file.url)]).to_string();
        let (link, mut links) = (Link { source, url, is_hashed: hash.is_some() }, self.links.borrow_mut());
        let bytes = size_of::<Link>() + key.len() + file.url.len();
        file.url = format!("/files/{key}/{}", file.filename);
        let replaced = links.by_key.insert(key, link).map_or(0, |old| size_of::<Link>() + old.url.as_str().len());
        links.bytes += bytes.saturating_sub(replaced);
        Some(file)
    }

    pub fn follow(&self, key: &str) -> Option<(&Source, Link)> {
        self.links.borrow().by_key.get(key).map(|link| (&self.sources[link.source], link.clone()))
    }
}
