//! What a Rust service links to take part in sagas safely.
//!
//! A coordinator sends a call again whenever it cannot tell what became of it, and may undo a call that never
//! arrived. [`Call::once`] makes the first harmless and [`Call::undo`] the second. Both keep their records in the
//! service's own PostgreSQL database, in the transaction that makes the effect, so a crash leaves both or neither.
//!
//! [`Call::hold`] and [`Call::confirm`] serve try-confirm-cancel, and [`Call::prepare`] two-phase commit.
//!
//! [`enqueue`] sends a message if that transaction commits, and [`Delivery::once`] acts on a message once however
//! often it arrives.
//!
//! The rules live in the SQL functions of [`SQL`], which services in other languages call directly.
//!
//! ```no_run
//! # #[cfg(feature = "axum")] mod example {
//! use axum::{Router, extract::State, routing::post};
//! use sagadesk_participant::{Call, Error, Reply, StatusCode};
//! use serde_json::json;
//! use sqlx::PgPool;
//!
//! #[derive(serde::Deserialize)]
//! struct Booking {
//!     seat: String,
//! }
//!
//! async fn book(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
//!     call.once(&mut *pool.acquire().await?, async |db| {
//!         let Booking { seat } = call.json()?;
//!         let take = sqlx::query("update seats set booked_by = $1 where seat = $2 and booked_by is null");
//!         match take.bind(call.key()).bind(&seat).execute(db).await?.rows_affected() {
//!             0 => Reply::json(StatusCode::CONFLICT, json!({ "code": "SeatTaken" })),
//!             _ => Reply::json(StatusCode::CREATED, json!({ "seat": seat })),
//!         }
//!     })
//!     .await
//! }
//!
//! async fn release(State(pool): State<PgPool>, call: Call) -> Result<Reply, Error> {
//!     call.undo(&mut *pool.acquire().await?, async |db| {
//!         let free = sqlx::query("update seats set booked_by = null where booked_by = $1");
//!         free.bind(call.forward_key()).execute(db).await?;
//!         Ok(Reply::empty(StatusCode::OK))
//!     })
//!     .await
//! }
//!
//! async fn service(pool: PgPool) -> sqlx::Result<Router> {
//!     sagadesk_participant::install(&pool).await?;
//!     Ok(Router::new().route("/book", post(book)).route("/release", post(release)).with_state(pool))
//! }
//! # }
//! ```

#![warn(missing_docs)]

mod call;
mod consumer;
mod error;
mod holds;
mod outbox;
mod receiver;
mod reply;
mod two_phase;
#[cfg(feature = "axum")]
mod web;

pub use call::Call;
pub use consumer::Delivery;
pub use error::Error;
pub use holds::sweep;
pub use http::StatusCode;
pub use outbox::enqueue;
pub use reply::Reply;

/// Creates the `sagadesk` schema with its tables and functions. Safe to apply again, also concurrently.
pub const SQL: &str = include_str!("sagadesk.sql");

/// The same for a service on MySQL or MariaDB, as a script for their command line. This crate does not call it.
pub const MYSQL: &str = include_str!("sagadesk.mysql.sql");

/// Applies [`SQL`]. Call it when the service starts, or put the SQL in a migration instead.
pub async fn install(pool: &sqlx::PgPool) -> sqlx::Result<()> {
    // At a higher level the snapshot would predate the wait for another installer, and miss what that one made.
    let mut tx = pool.begin_with("begin isolation level read committed").await?;
    sqlx::raw_sql(SQL).execute(&mut *tx).await?;
    tx.commit().await
}
