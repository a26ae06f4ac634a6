//! Signing in through an OpenID Connect provider, by the authorization code flow with PKCE.

use config::{Config, Oidc, TlsFiles};
use model::{
    access::{Caller, Role},
    json::Json,
    problem::{Problem, ProblemKind},
    text::clip,
};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata},
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::{Error, NewRecord, Result};

use super::{Accounts, checked_name, claims::Claims};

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

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    state: String,
    code: String,
    error: String,
    error_description: String,
}

struct Provider<'a> {
    settings: &'a Oidc,
    client: Client,
    http: reqwest::Client,
}

/// The cause is logged too, since whoever can mend it is seldom the one who reads the page.
fn refused(cause: impl Into<String>) -> Error {
    let cause = cause.into();
    tracing::warn!(cause, "a sign-in through the provider was refused");
    Problem::new(ProblemKind::SignInRefused, cause).into()
}

/// The cause goes to the log, since whoever is signing in is not yet known.
fn failed(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    tracing::warn!(%error, cause = causes.last().map(ToString::to_string), "signing in through the provider failed");
    let detail = "The provider could not be reached, or its answer was not valid. The log has the cause.";
    Problem::new(ProblemKind::SignInRefused, detail).into()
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
        let trust = TlsFiles { folder: &config.folder, ca_file: settings.ca_file.as_deref(), identity: Vec::new() };
        let tls = trust.settings(settings.issuer.url().scheme() == "https").map_err(Error::Internal)?;
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy();
        let proxy = settings.proxy.as_ref().map(|proxy| reqwest::Proxy::all(proxy.0.clone())).transpose();
        let http = proxy.map_err(failed)?.into_iter().fold(http, reqwest::ClientBuilder::proxy);
        let http = http.user_agent("sagadesk").timeout(std::time::Duration::from_secs(10)).build().map_err(failed)?;
        let sender = http.clone();
        let sender = move |request| send(sender.clone(), request);
        let metadata = CoreProviderMetadata::discover_async(settings.issuer.clone(), &sender).await.map_err(failed)?;
        let id = ClientId::new(settings.client_id.clone());
        let secret = settings.client_secret.clone().map(ClientSecret::new);
        let client = CoreClient::from_provider_metadata(metadata, id, secret);
        Ok(Self { settings, client: client.set_redirect_uri(RedirectUrl::new(back).map_err(failed)?), http })
    }

    /// Who it is, and their claims: those of the ID token, then those that the provider gives only when asked, then
    /// those of the access token, which is where Keycloak puts roles.
    async fn redeem(&self, code: &str, attempt: &Attempt) -> Result<(String, Claims)> {
        let http = self.http.clone();
        let sender = move |request| send(http.clone(), request);
        let exchange = self.client.exchange_code(AuthorizationCode::new(code.to_owned())).map_err(failed)?;
        let exchange = exchange.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        let tokens = exchange.request_async(&sender).await.map_err(failed)?;
        let token = tokens.id_token().ok_or_else(|| refused("The provider gave no ID token."))?;
        // The token must be for us. It may be for others too, unless it names one of them as the party that asked.
        let verifier = self.client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let verified = token.claims(&verifier, &Nonce::new(attempt.nonce.clone())).map_err(failed)?;
        if verified.audiences().len() > 1
            && verified.authorized_party().is_some_and(|party| **party != self.settings.client_id)
        {
            return Err(refused("The provider's ID token was issued to another client."));
        }
        let (subject, issuer) = (verified.subject().as_str(), verified.issuer().as_str());
        let (access_token, mut claims) = (tokens.access_token().secret(), Claims::default());
        claims.add_token(&token.to_string(), issuer, subject);
        let is_whole = |claims: &Claims| {
            [&self.settings.name_claim, &self.settings.role_claim].iter().all(|path| claims.at(path).is_some())
        };
        let more = if is_whole(&claims) { Ok(None) } else { self.user_info(access_token).await };
        more.iter().flatten().for_each(|more| claims.add(more.clone(), subject));
        claims.add_token(access_token, issuer, subject);
        match more {
            Err(error) if !is_whole(&claims) => Err(failed(error)),
            _ => Ok((format!("{} {subject}", self.settings.issuer.as_str()), claims)),
        }
    }

    async fn user_info(&self, access_token: &str) -> reqwest::Result<Option<Json>> {
        let Some(url) = self.client.user_info_url() else { return Ok(None) };
        self.http.get(url.as_str()).bearer_auth(access_token).send().await?.error_for_status()?.json().await.map(Some)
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

    /// Signs in the person whom the provider has sent back, and returns the new session's secret.
    pub async fn finish_oidc(&self, config: &Config, attempt: Option<&Attempt>, callback: &Callback) -> Result<String> {
        // Anyone can make up such an address, so nothing in it is shown or logged before its state is known to be ours.
        let not_ours = || {
            Problem::new(
                ProblemKind::SignInRefused,
                "The sign-in took too long, or was not begun in this browser. Try again.",
            )
        };
        let attempt = attempt.filter(|attempt| attempt.state == callback.state).ok_or_else(not_ours)?;
        if callback.code.is_empty() {
            let said = clip(format!("{} {}", callback.error, callback.error_description).trim(), 500);
            return Err(refused(format!("The provider did not sign you in. It said: {said}")));
        }
        let provider = Provider::find(config).await?;
        let ((identity, claims), settings) = (provider.redeem(&callback.code, attempt).await?, provider.settings);
        let Some(role) = claims.at(&settings.role_claim).and_then(|claim| settings.role_of(&claim)) else {
            let end = sqlx::query("delete from sessions using users where user_name = name and identity = $1");
            end.bind(identity).execute(&self.pool).await?;
            return Err(refused(claims.why_no_role(&settings.role_claim)));
        };
        let name = claims.at(&settings.name_claim).and_then(|name| name.scalar_text());
        let name = name.ok_or_else(|| refused(claims.lacks("name_claim", &settings.name_claim)))?;
        let unfit = |problem: Problem| {
            refused(format!("Your `{}` cannot name a user here. {}", settings.name_claim, problem.detail))
        };
        self.begin_session(&self.external_user(&identity, checked_name(&name).map_err(unfit)?, role).await?).await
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
            .commit_with(tx)
            .await?;
        Ok(user)
    }
}
