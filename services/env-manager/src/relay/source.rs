//! One place that has packages: an index, a page of links, or one of the operator's folders.

use std::{io, path::PathBuf};

use http::{
    HeaderMap, HeaderValue, Method, Response, StatusCode,
    header::{ACCEPT, ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, RANGE},
};
use http_body_util::{BodyExt, Limited};
use pep508_rs::PackageName;
use reqwest::Body;
use url::Url;

use super::{
    Trouble,
    dialer::{Dialer, is_web},
    page::{self, File},
};

const ACCEPTED: HeaderValue = HeaderValue::from_static("application/vnd.pypi.simple.v1+json, text/html;q=0.1");
const LARGEST_PAGE_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A page for each project.
    Simple,
    /// One list of every file, as for `--find-links`.
    Flat,
}

pub struct Source {
    pub root: Url,
    pub shape: Shape,
    pub dialer: Dialer,
}

impl Source {
    /// `None` only where the source says that it has no such project.
    pub async fn files_of(&self, project: &PackageName) -> Result<Option<Vec<File>>, Trouble> {
        let mut url = self.root.clone();
        if let (Shape::Simple, Ok(mut segments)) = (self.shape, url.path_segments_mut()) {
            segments.pop_if_empty().extend([project.as_ref(), ""]);
        }
        let files = match self.on_host(&url) {
            Some(path) => match self.read_local(path, &url).await {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                other => Some(other.map_err(|error| self.unreadable(error))?),
            },
            None => self.read_remote(url).await?,
        };
        Ok(files.map(|files| files.into_iter().filter(|file| file.belongs_to(project)).collect()))
    }

    /// Only a source that is itself on this host may lead to a file here. A tenant's never is.
    fn on_host(&self, url: &Url) -> Option<PathBuf> {
        if is_web(&self.root) || url.scheme() != "file" { None } else { url.to_file_path().ok() }
    }

    async fn read_local(&self, path: PathBuf, url: &Url) -> io::Result<Vec<File>> {
        if self.shape == Shape::Simple || !tokio::fs::metadata(&path).await?.is_dir() {
            let page = if self.shape == Shape::Simple { path.join("index.html") } else { path };
            return Ok(page::read_html(&tokio::fs::read(page).await?, url));
        }
        let (mut entries, mut files) = (tokio::fs::read_dir(path).await?, Vec::new());
        while let Some(entry) = entries.next_entry().await? {
            files.extend(Url::from_file_path(entry.path()).as_ref().map(File::at));
        }
        Ok(files)
    }

    async fn read_remote(&self, url: Url) -> Result<Option<Vec<File>>, Trouble> {
        let response = self.dialer.fetch(&Method::GET, url, &HeaderMap::from_iter([(ACCEPT, ACCEPTED)])).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let response = self.dialer.expect_success(response)?;
        let is_json =
            response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains("json"));
        let url = response.url().clone();
        let body = Limited::new(Body::from(response), LARGEST_PAGE_BYTES).collect().await;
        let body = body.map_err(|error| match error.downcast::<reqwest::Error>() {
            Ok(error) => self.dialer.unreachable(*error),
            Err(_) => self.unreadable("its page is too large"),
        })?;
        // The parser's own message would quote the page.
        let malformed = |_| self.unreadable("its page is not in the format of the simple API");
        let body = body.to_bytes();
        Ok(Some(if is_json { page::read_json(&body, &url).map_err(malformed)? } else { page::read_html(&body, &url) }))
    }

    /// A file that one of its pages linked to. uv reads a wheel's metadata by ranges where it can.
    pub async fn download(
        &self,
        method: &Method,
        url: Url,
        range: Option<HeaderValue>,
    ) -> Result<Response<Body>, Trouble> {
        if let Some(path) = self.on_host(&url) {
            let file = tokio::fs::File::open(path).await.map_err(|error| self.unreadable(error))?;
            let length = file.metadata().await.map_err(|error| self.unreadable(error))?.len();
            let mut answer = Response::new(Body::from(file));
            answer.headers_mut().insert(CONTENT_LENGTH, length.into());
            return Ok(answer);
        }
        let response = self.dialer.fetch(method, url, &range.map(|range| (RANGE, range)).into_iter().collect()).await?;
        // Some servers refuse HEAD. With no word of ranges, uv asks for the whole file.
        if *method == Method::HEAD && !response.status().is_success() {
            return Ok(Response::new(Body::default()));
        }
        let (head, body) = Response::from(self.dialer.expect_success(response)?).into_parts();
        let mut answer = Response::new(body);
        *answer.status_mut() = head.status;
        for name in [CONTENT_LENGTH, CONTENT_RANGE, ACCEPT_RANGES] {
            answer.headers_mut().extend(head.headers.get(&name).map(|value| (name, value.clone())));
        }
        Ok(answer)
    }

    fn unreadable(&self, cause: impl std::fmt::Display) -> Trouble {
        Trouble::lasting(format!("cannot read from {}: {cause}", self.dialer.title))
    }
}
