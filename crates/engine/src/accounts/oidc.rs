//! Signing in through an OpenID Connect provider, by the authorization code flow with PKCE.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use model::{
    access::{Caller, Role},
    json::{Json, Path},
    problem::{Problem, ProblemKind},
};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Accounts, checked_name};
use crate::{
    Error, Result,
    audit::NewRecord,
    config::{Config, Oidc},
    origin::Trust,
};

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// What the browser keeps while it is away at the provider. It ties the answer to the browser that asked.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    state: String,
    nonce: String,
    verifier: String,
    /// The page to go to afterwards.
    pub next: String,
}

struct Provider<'a> {
    settings: &'a Oidc,
    client: Client,
    http: reqwest::Client,
}

fn refused(cause: impl Into<String>) -> Error {
    Problem::new(ProblemKind::SignInRefused, cause).into()
}

/// The cause goes to the log, since whoever is signing in is not yet known.
fn failed(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    tracing::warn!(%error, cause = causes.last().map(ToString::to_string), "signing in through the provider failed");
    refused("The provider could not be reached, or its answer was not valid. The log has the cause.")
}

async fn send(http: reqwest::Client, request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let answer = http.execute(request.try_into()?).await?;
    let mut response = HttpResponse::default();
    (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
    *response.body_mut() = answer.bytes().await?.into();
    Ok(response)
}

impl<'a> Provider<'a> {
    /// Asks the provider about itself each time, so its keys are never old.
    async fn find(config: &'a Config) -> Result<Self> {
        let (settings, back) = config
            .oidc
            .as_ref()
            .zip(config.link("/sign-in/oidc/back"))
            .ok_or_else(|| Problem::not_found("provider"))?;
        let trust = Trust { folder: &config.folder, ca_file: settings.ca_file.as_deref(), identity: Vec::new() };
        let tls = trust.settings(settings.issuer.url().scheme() == "https").map_err(Error::Internal)?;
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy();
        let http = http.user_agent("sagadesk").timeout(std::time::Duration::from_secs(10)).build().map_err(failed)?;
        let sender = http.clone();
        let sender = move |request| send(sender.clone(), request);
        let metadata = CoreProviderMetadata::discover_async(settings.issuer.clone(), &sender).await.map_err(failed)?;
        let (id, secret) =
            (ClientId::new(settings.client_id.clone()), settings.client_secret.clone().map(ClientSecret::new));
        let client = CoreClient::from_provider_metadata(metadata, id, secret);
        Ok(Self { settings, client: client.set_redirect_uri(RedirectUrl::new(back).map_err(failed)?), http })
    }

    /// Who it is, and their claims: those of the ID token, then those that the provider gives only when asked.
    async fn redeem(&self, code: &str, attempt: &Attempt) -> Result<(String, Vec<Json>)> {
        let http = self.http.clone();
        let sender = move |request| send(http.clone(), request);
        let exchange = self.client.exchange_code(AuthorizationCode::new(code.to_owned())).map_err(failed)?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        let tokens = exchange.request_async(&sender).await.map_err(failed)?;
        let token = tokens.id_token().ok_or_else(|| refused("The provider gave no ID token."))?;
        let subject = token
            .claims(&self.client.id_token_verifier(), &Nonce::new(attempt.nonce.clone()))
            .map_err(failed)?
            .subject()
            .to_string();
        let signed =
            BASE64_URL_SAFE_NO_PAD.decode(token.to_string().split('.').nth(1).unwrap_or_default()).map_err(failed)?;
        let mut claims: Vec<Json> = vec![serde_json::from_slice(&signed)?];
        let is_whole =
            [&self.settings.name_claim, &self.settings.role_claim].iter().all(|path| claims[0].at(path).is_some());
        if let Some(url) = self.client.user_info_url().filter(|_| !is_whole) {
            let asked = self.http.get(url.as_str()).bearer_auth(tokens.access_token().secret()).send().await;
            let more: Json =
                asked.and_then(reqwest::Response::error_for_status).map_err(failed)?.json().await.map_err(failed)?;
            claims.extend(Some(more).filter(|more| more.at(&Path::member("sub")) == Some(Json::of(&subject))));
        }
        Ok((format!("{} {subject}", self.settings.issuer.as_str()), claims))
    }
}

impl Accounts {
    /// The provider's address to send the browser to.
    pub async fn begin_oidc(&self, config: &Config, next: String) -> Result<(String, Attempt)> {
        let Provider { settings, client, .. } = Provider::find(config).await?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let request =
            client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random);
        let (url, state, nonce) =
            request.add_scopes(settings.scopes.iter().cloned().map(Scope::new)).set_pkce_challenge(challenge).url();
        Ok((
            url.into(),
            Attempt {
                state: state.into_secret(),
                nonce: nonce.secret().clone(),
                verifier: verifier.into_secret(),
                next,
            },
        ))
    }

    /// Returns the new session's secret.
    pub async fn finish_oidc(
        &self,
        config: &Config,
        attempt: Option<&Attempt>,
        state: &str,
        code: &str,
    ) -> Result<String> {
        let attempt = attempt.filter(|attempt| attempt.state == state && !code.is_empty());
        let attempt = attempt
            .ok_or_else(|| refused("The sign-in was cancelled, or was not begun in this browser. Try again."))?;
        let provider = Provider::find(config).await?;
        let ((identity, claims), settings) = (provider.redeem(code, attempt).await?, provider.settings);
        let claim = |path: &Path| claims.iter().find_map(|claims| claims.at(path));
        let Some(role) = claim(&settings.role_claim).and_then(|claim| settings.role_of(&claim)) else {
            let end = sqlx::query("delete from sessions using users where user_name = name and identity = $1");
            end.bind(identity).execute(&self.pool).await?;
            return Err(refused(format!("Your `{}` at the provider gives no role here.", settings.role_claim)));
        };
        let name = claim(&settings.name_claim).and_then(|name| name.scalar_text());
        let name =
            name.ok_or_else(|| refused(format!("The provider gave no `{}` to name you by.", settings.name_claim)))?;
        self.begin_session(&self.external_user(&identity, checked_name(&name)?, role).await?).await
    }

    /// A user is known by identity and never by name, or whoever could choose their name would take another's account.
    async fn external_user(&self, identity: &str, name: &str, role: Role) -> Result<Caller> {
        let mut tx = self.pool.begin().await?;
        let known =
            sqlx::query_as("select name, role, disabled_at is not null from users where identity = $1 for update");
        let known: Option<(String, String, bool)> = known.bind(identity).fetch_optional(&mut *tx).await?;
        let (name, action, change) = match known {
            Some((.., true)) => return Err(refused("Your user is disabled here. Ask an admin.")),
            Some((name, had, _)) if had == role.to_string() => return Ok(Caller::new(name, role)),
            Some((name, ..)) => (name, "set_role", "update users set role = $2 where name = $1 and identity = $3"),
            None => (
                name.to_owned(),
                "add_user",
                "insert into users (name, role, identity) values ($1, $2, $3) on conflict do nothing",
            ),
        };
        if sqlx::query(change)
            .bind(&name)
            .bind(role.to_string())
            .bind(identity)
            .execute(&mut *tx)
            .await?
            .rows_affected()
            == 0
        {
            return Err(refused(format!("Another user here has the name {name:?}. Ask an admin.")));
        }
        let user = Caller::new(name, role);
        NewRecord::new(&user, action, format!("user {}", user.name))
            .detail(json!({ "role": role }))
            .insert(&mut tx)
            .await?;
        tx.commit().await?;
        Ok(user)
    }
}
