export const REVISION = { legacy: "2025-11-25", modern: "2026-07-28" } as const;

export type Era = keyof typeof REVISION;

export const ERAS: readonly Era[] = ["legacy", "modern"];
