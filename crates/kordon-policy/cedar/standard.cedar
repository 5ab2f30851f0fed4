// Reversible writes in the user's own space.
@id("standard.write")
permit (principal, action == Action::"call", resource)
when { context.effect == "write" && ["unnamed_write"].containsAll(context.concerns) };
