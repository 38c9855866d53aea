export const outboundKeys = {};
