export const operatorKeys = {};
