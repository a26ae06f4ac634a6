//! Ports for servers that must be told theirs, or that stop and start again.

use std::{
    net::{TcpListener, UdpSocket},
    ops::Range,
};

/// Below those that the system hands to port 0 and to outgoing connections, which could take one while its server is
/// not listening.
const PORTS: Range<u16> = 20_000..25_000;

/// A TCP port that is the caller's until this process ends. Its UDP twin is kept open as the lock, which tests in other
/// processes respect too.
pub fn free_port() -> u16 {
    let reserve = |port| {
        let lock = UdpSocket::bind(("127.0.0.1", port)).ok()?;
        TcpListener::bind(("127.0.0.1", port)).ok()?;
        std::mem::forget(lock);
        Some(port)
    };
    PORTS.into_iter().find_map(reserve).expect("a port is free")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_port_that_nothing_listens_on_yet_is_given_to_nobody_else() {
        let ports: HashSet<u16> = (0..50).map(|_| free_port()).collect();
        assert_eq!(ports.len(), 50);
        for _ in 0..5000 {
            assert!(!ports.contains(&TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()));
        }
    }
}
