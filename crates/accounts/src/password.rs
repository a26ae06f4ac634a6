//! Password hashes.

use std::time::Duration;

use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use model::problem::{Problem, ProblemKind};
use store::{Error, Result};
use tokio::sync::Semaphore;

/// Each hash takes 19 MiB and a core.
static AT_ONCE: Semaphore = Semaphore::const_new(2);
const TIMEOUT: Duration = Duration::from_secs(10);

/// The hash to store of a new password.
pub async fn hash(password: &str) -> Result<String> {
    if !(8..=256).contains(&password.chars().count()) {
        return Err(
            Problem::new(ProblemKind::WeakPassword, "A password is 8 to 256 characters. Choose another.").into()
        );
    }
    let password = password.to_owned();
    let hash = in_turn(move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string()));
    hash.await?.map_err(|error| Error::Internal(format!("hashing a password: {error}")))
}

/// Takes as long with no hash as with one, so that timing does not tell which names exist.
pub async fn verify(password: &str, hash: Option<String>) -> Result<bool> {
    let password = password.to_owned();
    in_turn(move || match hash.and_then(|hash| PasswordHash::new(&hash).ok()) {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
        None => {
            let _ = std::hint::black_box(Argon2::default().hash_password(password.as_bytes()));
            false
        }
    })
    .await
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = tokio::time::timeout(TIMEOUT, AT_ONCE.acquire()).await.map_err(|_| Problem::overloaded())?;
    let with_turn = move || (work(), drop(turn)).0;
    tokio::task::spawn_blocking(with_turn).await.map_err(|error| Error::Internal(error.to_string()))
}
