mod accounts;
mod check;
mod completions;
mod database;
mod demo;
mod init;
mod rehearse;
mod serve;
