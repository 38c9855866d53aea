export const workerKeys = {};
