//! Which addresses are on the public internet, after IANA's registries of special-purpose addresses.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

/// Where an address leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// To the internet. Every other class is refused unless the operator lists it.
    Public,
    /// To this machine.
    Loopback,
    /// Into a private network, a carrier's included.
    Private,
    /// To a neighbour, such as a cloud's metadata service.
    LinkLocal,
    /// To a group.
    Multicast,
    /// Nowhere in particular, which Linux takes for this machine.
    Unspecified,
    /// To whatever a network has chosen to use it for.
    Reserved,
}

const V4_BLOCKS: &[([u8; 4], u32, Class)] = &[
    ([0, 0, 0, 0], 8, Class::Unspecified),
    ([10, 0, 0, 0], 8, Class::Private),
    ([100, 64, 0, 0], 10, Class::Private),
    ([127, 0, 0, 0], 8, Class::Loopback),
    // Azure serves each machine's own agent here, from public address space.
    ([168, 63, 129, 16], 32, Class::LinkLocal),
    ([169, 254, 0, 0], 16, Class::LinkLocal),
    ([172, 16, 0, 0], 12, Class::Private),
    ([192, 0, 0, 0], 24, Class::Reserved),
    ([192, 0, 2, 0], 24, Class::Reserved),
    ([192, 88, 99, 0], 24, Class::Reserved),
    ([192, 168, 0, 0], 16, Class::Private),
    ([198, 18, 0, 0], 15, Class::Reserved),
    ([198, 51, 100, 0], 24, Class::Reserved),
    ([203, 0, 113, 0], 24, Class::Reserved),
    ([224, 0, 0, 0], 4, Class::Multicast),
    ([240, 0, 0, 0], 4, Class::Reserved),
];

/// The first that matches decides. An address in none of them is reserved.
const V6_BLOCKS: &[(Ipv6Addr, u32, Class)] = &[
    (Ipv6Addr::UNSPECIFIED, 128, Class::Unspecified),
    (Ipv6Addr::LOCALHOST, 128, Class::Loopback),
    // Teredo is among these.
    (starting(0x2001, 0), 23, Class::Reserved),
    (starting(0x2001, 0xdb8), 32, Class::Reserved),
    (starting(0x3fff, 0), 20, Class::Reserved),
    (starting(0x2000, 0), 3, Class::Public),
    (starting(0xfc00, 0), 7, Class::Private),
    (starting(0xfe80, 0), 10, Class::LinkLocal),
    (starting(0xfec0, 0), 10, Class::Private),
    (starting(0xff00, 0), 8, Class::Multicast),
];

const fn starting(first: u16, second: u16) -> Ipv6Addr {
    Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0)
}

/// An IPv6 address that stands for an IPv4 one has that one's class.
pub fn classify(address: IpAddr) -> Class {
    match unwrapped(address) {
        IpAddr::V4(address) => V4_BLOCKS
            .iter()
            .find(|(start, length, _)| (address.to_bits() ^ u32::from_be_bytes(*start)).leading_zeros() >= *length)
            .map_or(Class::Public, |&(.., class)| class),
        IpAddr::V6(address) => V6_BLOCKS
            .iter()
            .find(|(start, length, _)| (address.to_bits() ^ start.to_bits()).leading_zeros() >= *length)
            .map_or(Class::Reserved, |&(.., class)| class),
    }
}

/// The IPv4 address inside a mapped, NAT64 or 6to4 one. Any other is returned as it is.
pub(crate) fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(outer) = address else { return address };
    match outer.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Public => "a public address",
            Self::Loopback => "a loopback address",
            Self::Private => "a private address",
            Self::LinkLocal => "a link-local address",
            Self::Multicast => "a multicast address",
            Self::Unspecified => "an unspecified address",
            Self::Reserved => "a reserved address",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(class: Class, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(classify(address.parse().unwrap()), class, "{address}");
        }
    }

    #[test]
    fn each_block_has_its_class_from_end_to_end() {
        assert_all(Class::Loopback, "127.0.0.0 127.255.255.255 ::1");
        assert_all(Class::Private, "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255");
        assert_all(Class::Private, "100.64.0.0 100.127.255.255 fc00:: fdff::1 fec0::1");
        assert_all(Class::LinkLocal, "169.254.0.0 169.254.255.255 168.63.129.16 fe80::1 febf::1");
        assert_all(Class::Multicast, "224.0.0.0 239.255.255.255 ff02::1");
        assert_all(Class::Unspecified, "0.0.0.0 0.255.255.255 ::");
        assert_all(Class::Reserved, "192.0.0.192 198.19.255.255 203.0.113.9 255.255.255.255 2001:db8::1 100::1");
    }

    #[test]
    fn the_neighbours_of_those_blocks_are_public() {
        assert_all(Class::Public, "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255");
        assert_all(Class::Public, "128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.169.0.0");
        assert_all(Class::Public, "223.255.255.255 2001:200::1 2a00::1");
    }

    #[test]
    fn wrapping_an_address_in_ipv6_does_not_change_its_class() {
        let starts = V4_BLOCKS.iter().map(|&(start, _, class)| (start, class));
        for ([a, b, c, d], class) in starts.chain([([11, 0, 0, 1], Class::Public)]) {
            let (dotted, hex) = (Ipv4Addr::new(a, b, c, d), format!("{a:02x}{b:02x}:{c:02x}{d:02x}"));
            assert_all(class, &format!("::ffff:{dotted} 64:ff9b::{dotted} 2002:{hex}::1"));
        }
    }

    #[test]
    fn wrappings_that_only_a_local_network_can_undo_are_never_public() {
        assert_all(Class::Reserved, "::11.0.0.1 ::ffff:0:11.0.0.1 64:ff9b:1::11.0.0.1 2001:0:b00:1::1");
    }
}
