//! Downloads one file, so that it is either whole or absent.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{ETAG, RANGE};
use reqwest::{Client, Response, StatusCode};
use tokio::fs;
use tokio::io::AsyncWriteExt;

use crate::cache::{fingerprint, remove_superseded};
use crate::error::{AtPath, LoadError};
use crate::progress::progress;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const STALL_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct Download<'a> {
    pub url: String,
    pub token: Option<&'a str>,
}

impl Download<'_> {
    /// Saves the file at `path`, and says whether the hub has it.
    pub async fn save(&self, path: &Path) -> Result<bool, LoadError> {
        let Some(mut response) = self.get(0).await? else { return Ok(false) };
        let total = response.content_length();
        let version = response.headers().get(ETAG).cloned();
        // Named after the version, so that a download never continues with another's bytes.
        let part = path.with_added_extension(format!("{}.part", fingerprint(&version)));
        // Files come one at a time, so any other part is of something that the hub has replaced.
        remove_superseded(&part)?;
        let kept = fs::metadata(&part).await.map_or(0, |part| part.len());
        let mut start = 0;
        if version.is_some()
            && (1..total.unwrap_or(0)).contains(&kept)
            && let Some(rest) = self.get(kept).await?
            && rest.status() == StatusCode::PARTIAL_CONTENT
            && rest.headers().get(ETAG) == version.as_ref()
        {
            (response, start) = (rest, kept);
        }

        let mut file = fs::File::options().create(true).append(true).open(&part).await.at(&part)?;
        file.set_len(start).await.at(&part)?;
        let name = path.file_name().unwrap_or_default().display();
        let bar =
            progress(format!("Downloading {name}"), total, "{decimal_bytes}/{decimal_total_bytes}");
        bar.set_position(start);
        bar.reset_eta();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broke_off(error))? {
            file.write_all(&chunk).await.at(&part)?;
            // No write may still be under way when an error releases the folder's lock.
            file.flush().await.at(&part)?;
            bar.inc(chunk.len() as u64);
        }
        if total.is_some_and(|total| total != bar.position()) {
            return Err(self.failed("it has the wrong length; load the model again"));
        }
        file.sync_all().await.at(&part)?;
        fs::rename(&part, path).await.at(path)?;
        Ok(true)
    }

    async fn get(&self, offset: u64) -> Result<Option<Response>, LoadError> {
        let client = Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(STALL_TIMEOUT);
        let mut request = client.build().map_err(|error| self.unreachable(error))?.get(&self.url);
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        if offset > 0 {
            request = request.header(RANGE, format!("bytes={offset}-"));
        }
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            status if status.is_success() => Ok(Some(response)),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(self.failed(format!(
                    "the hub answered {status}; check the name, and set HF_TOKEN if the model is \
                     private or gated"
                )))
            }
            status => Err(self.failed(format!("the hub answered {status}"))),
        }
    }

    fn unreachable(&self, error: reqwest::Error) -> LoadError {
        let reason = format!(
            "the hub cannot be reached ({}); a model needs the network once, or give the path of \
             a folder that holds it",
            root_cause(&error)
        );
        LoadError::Download { url: self.url.clone(), reason, source: Some(error.into()) }
    }

    fn broke_off(&self, error: reqwest::Error) -> LoadError {
        let cause = root_cause(&error);
        let reason = format!("the download broke off ({cause}); load the model again to resume it");
        LoadError::Download { url: self.url.clone(), reason, source: Some(error.into()) }
    }

    pub fn failed(&self, reason: impl Into<String>) -> LoadError {
        LoadError::Download { url: self.url.clone(), reason: reason.into(), source: None }
    }
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    error.source().map_or(error, root_cause)
}
