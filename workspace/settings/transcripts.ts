export const transcriptKeys = {};
