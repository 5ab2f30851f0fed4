//! OAuth 2.1 and OpenID Connect, as a resource server and as a client.
