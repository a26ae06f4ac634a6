mod accounts;
mod check;
mod database;
mod demo;
mod init;
mod serve;
